import { defineConfig } from 'vitest/config';

// Installing from git installs every development package again, which takes minutes.
export default defineConfig({ test: { include: ['test/package/*.release.ts'] } });
