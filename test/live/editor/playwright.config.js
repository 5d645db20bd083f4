import { defineConfig } from '@playwright/test';
import tests from '../../../playwright.config.js';

export default defineConfig({
  ...tests,
  testDir: '.',
  globalSetup: '../../e2e/support/install.ts',
  outputDir: '../../../test-results/playwright',
  timeout: 0,
});
