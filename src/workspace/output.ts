import { open } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';

const KEPT_BYTES = 8000;

/** What a command has written since byte `from`: all of it, or its head and tail with a pointer to the rest. */
export async function readOutput(logPath: string, from = 0): Promise<{ text: string; end: number }> {
  const file = await open(logPath);
  try {
    const { size } = await file.stat();
    const slice = async (position: number, length: number) => {
      const { buffer } = await file.read(Buffer.alloc(length), 0, length, position);
      return stripVTControlCharacters(buffer.toString());
    };
    const omitted = size - from - 2 * KEPT_BYTES;
    if (omitted <= 0) return { text: await slice(from, Math.max(0, size - from)), end: size };
    const [head, tail] = [await slice(from, KEPT_BYTES), await slice(size - KEPT_BYTES, KEPT_BYTES)];
    return { text: `${head}\n[${omitted} bytes cut. The whole output is in ${logPath}]\n${tail}`, end: size };
  } finally {
    await file.close();
  }
}
