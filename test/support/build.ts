import { execFileSync } from 'node:child_process';

/** Tests run the built command line, and the shell parser loads its grammar from dist/. */
export default function build() {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
}
