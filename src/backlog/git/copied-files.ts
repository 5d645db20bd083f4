import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { isEnvTemplate } from '../../permissions/needed-files';
import { secretsIn } from '../../secrets/values';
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

/** Returns a test for an edit that brings in one of the named files under another name, changed or not. */
export async function copyDetector(source: string, names: string[]): Promise<(edit: Edit) => boolean> {
  const originals: { bytes: Buffer; lines: string[]; secretLines: string[] }[] = [];
  for (const file of names.map((name) => path.join(source, name))) {
    const stats = await statOf(file);
    const bytes = stats && stats.size <= LARGEST_FILE ? await readFile(file).catch(() => undefined) : undefined;
    if (!bytes?.length) continue;
    const [lines, secrets] = [[...linesOf(bytes)], secretsIn(file, bytes.toString())];
    const secretLines = lines.filter((line) => secrets.some(({ value, after }) => !after && line.includes(value)));
    originals.push({ bytes, lines, secretLines });
  }
  return ({ file, from, to }) => {
    if (!to || originals.length === 0) return false;
    const [before, now] = [linesOf(from?.bytes), linesOf(to.bytes)];
    const isAdded = (line: string) => now.has(line) && !before.has(line);
    return originals.some(({ bytes, lines, secretLines }) => {
      if (secretLines.some(isAdded)) return true;
      if (from) return false;
      const isAlike = lines.length > 0 && lines.filter(isAdded).length * 2 >= lines.length;
      // A template such as .env.example shares all lines but the secret ones.
      return bytes.equals(to.bytes) || (isAlike && !isEnvTemplate(file));
    });
  };
}
