import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/live/*.live.ts'],
    globalSetup: 'test/support/build.ts',
    // Each task has a time limit of its own.
    testTimeout: 0,
    disableConsoleIntercept: true,
  },
});
