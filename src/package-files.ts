import { fileURLToPath } from 'node:url';

/** A file shipped with Swarm. This module and every bundle sit one folder below the package's root. */
export function packageFile(relativePath: string): string {
  return fileURLToPath(new URL(`../${relativePath}`, import.meta.url));
}
