import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{ts,tsx}'],
    globalSetup: 'test/support/build.ts',
    // Most tests wait on processes for part of their time, so a worker for each core leaves cores idle.
    maxWorkers: availableParallelism() + 1,
    // No test mocks a module, and loading the engine anew for each file takes minutes.
    isolate: false,
    // The first two are as in src/cli/main.ts. The last lets a test force a garbage collection.
    execArgv: ['--no-wasm-tier-up', '--no-wasm-dynamic-tiering', '--expose-gc'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 20 } },
  },
});
