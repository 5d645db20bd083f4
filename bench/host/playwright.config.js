import { defineConfig } from '@playwright/test';
import tests from '../../playwright.config.js';

export default defineConfig({
  ...tests,
  use: { everyExtension: true },
  testDir: '.',
  testMatch: '*.bench.js',
  globalSetup: '../../test/e2e/support/install.ts',
  outputDir: '../../test-results/playwright',
});
