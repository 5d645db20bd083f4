import { execFileSync } from 'node:child_process';

/** Tests run the built command. `SWARM_SKIP_BUILD=1` reuses the last build. */
export default function build() {
  if (!process.env.SWARM_SKIP_BUILD) execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
}
