import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

export function digestFile(folder: string): string {
  return path.join(folder, '.swarm', 'digest.md');
}

const markOf = (key: string) => `<!-- ${key} -->`;

export function digestHas(folder: string, key: string): boolean {
  const file = digestFile(folder);
  return existsSync(file) && readFileSync(file, 'utf8').includes(markOf(key));
}

/** With a `key`, `digestHas` finds the entry again. */
export function appendToDigest(folder: string, text: string, key?: string): void {
  const file = digestFile(folder);
  const time = new Date().toISOString().slice(0, 16).replace('T', ' ');
  mkdirSync(path.dirname(file), { recursive: true });
  appendFileSync(file, `## ${time} UTC${key ? ` ${markOf(key)}` : ''}\n\n${text}\n\n`);
}
