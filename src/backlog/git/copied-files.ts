import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { isEnvTemplate } from '../../permissions/needed-files';
import { literal, secretsIn, type Secret } from '../../secrets/values';
import { statOf } from '../../workspace/files/files';
import type { Edit } from '../../workspace/merge/three-way';

const LARGEST_FILE = 10_000_000;
/** A shorter line, such as a brace, says nothing of where it came from. */
const SHORTEST_LINE = 6;

const linesOf = (bytes: Buffer = Buffer.alloc(0)) =>
  new Set(
    bytes
      .toString()
      .split('\n')
      .map((line) => line.trim())
      .filter((line) => line.length >= SHORTEST_LINE),
  );

interface Original {
  bytes: Buffer;
  lines: string[];
  /** Values that give a secret away wherever they stand. */
  secrets: Secret[];
  /** Values that may be secret, such as a short password. They count only among the original's other lines. */
  doubtful: Secret[];
}

const holds = (text: string, { value, after }: Secret) =>
  text.includes(value) && (!after || new RegExp(`${after}${literal(value)}(?!\\w)`, 'm').test(text));

/** Returns a test for an edit that brings in one of the named files under another name, or one of its secrets. */
export async function copyDetector(source: string, names: string[]): Promise<(edit: Edit) => boolean> {
  const originals: Original[] = [];
  for (const file of names.map((name) => path.join(source, name))) {
    const stats = await statOf(file);
    const bytes = stats && stats.size <= LARGEST_FILE ? await readFile(file).catch(() => undefined) : undefined;
    if (!bytes?.length) continue;
    const secrets = secretsIn(file, bytes.toString()).filter(({ after, isWord }) => !after || isWord);
    // Read as an env file, any file of settings shows its passwords.
    const doubtful = secretsIn(`${file}.env`, bytes.toString());
    originals.push({ bytes, lines: [...linesOf(bytes)], secrets, doubtful });
  }
  return ({ file, from, to }) => {
    if (!to || originals.length === 0) return false;
    const [before, now, newLines] = [from?.bytes.toString() ?? '', to.bytes.toString(), linesOf(to.bytes)];
    const isAdded = (secret: Secret) => holds(now, secret) && !holds(before, secret);
    return originals.some(({ bytes, lines, secrets, doubtful }) => {
      if (secrets.some(isAdded)) return true;
      if (from) return false;
      const shared = lines.filter((line) => newLines.has(line)).length;
      const isAlike =
        shared > 0 && shared * 2 >= lines.length && (shared * 2 > newLines.size || doubtful.some(isAdded));
      // A template such as .env.example shares all lines but the secret ones.
      return bytes.equals(to.bytes) || (isAlike && !isEnvTemplate(file));
    });
  };
}
