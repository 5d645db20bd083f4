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
    // Time limits only end a test that hangs, so they leave room for a slow machine.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 20 } },
  },
});
