import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { RunContext } from './context';

/** Saves text that is too long for a message to a file that every agent may read, and returns the path. */
export function setAside({ paths }: RunContext, name: string, text: string): string {
  const file = path.join(paths.output, `${name}-${randomUUID().slice(0, 8)}.txt`);
  mkdirSync(paths.output, { recursive: true });
  writeFileSync(file, text, { mode: 0o400 });
  return file;
}
