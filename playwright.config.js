import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'test/e2e',
  testMatch: '*.spec.ts',
  globalSetup: './test/e2e/support/install.ts',
  outputDir: 'test-results/playwright',
  workers: 1,
  // Time limits only end a test that hangs, so they leave room for a slow machine.
  timeout: 480_000,
  expect: { timeout: 60_000 },
  // VS Code moves the focus and hides notifications on timers of its own. `npm test` names a test that took two tries.
  retries: process.env.CI ? 1 : 0,
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
});
