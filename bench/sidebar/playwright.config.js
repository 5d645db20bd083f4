import path from 'node:path';
import tests from '../../playwright.config.js';

// npx playwright test -c bench/sidebar
export default {
  ...tests,
  use: { everyExtension: true },
  testDir: '.',
  globalSetup: path.resolve(tests.globalSetup),
  outputDir: path.resolve(tests.outputDir),
};
