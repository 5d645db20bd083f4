// oxlint-disable no-control-regex
import { open } from 'node:fs/promises';

const KEPT_BYTES = 8000;
/** How much of each end of a log is read. Progress bars make that far more than what is kept. */
const WINDOW_BYTES = 1_000_000;
const WINDOW_LINES = 2500;

const SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?/g;
/** Escape sequences that move the cursor or erase. The rest only style the text, or could keep a terminal busy. */
const DRAWING = /^\x1b(?:\[\d{0,4}(?:;\d{0,4})?[A-HJKPXdfsu@]|[78Mc])$/;
const UNFINISHED = /\x1b(?:\[[0-?]*)?$/;

/** What a terminal would show of a command's output since byte `from`: all, or its ends and a pointer to the rest. */
export async function readOutput(logPath: string, from = 0): Promise<{ text: string; end: number; isCut: boolean }> {
  const { first, last, end } = await readEnds(logPath, from);
  const head = await visible(first);
  const tail = last ? await visible(last) : head;
  const omitted = last
    ? end - from - Math.min(head.length, KEPT_BYTES) - Math.min(tail.length, KEPT_BYTES)
    : head.length - 2 * KEPT_BYTES;
  if (omitted <= 0) return { text: head.toString() + (last ? tail.toString() : ''), end, isCut: false };
  const note = `[${omitted} bytes cut. The whole output is in ${logPath}]`;
  return { text: [head.subarray(0, KEPT_BYTES), note, tail.subarray(-KEPT_BYTES)].join('\n'), end, isCut: true };
}

/** Reads both ends of a log. `last` is absent when `first` holds the whole log. */
async function readEnds(logPath: string, from: number): Promise<{ first: Buffer; last?: Buffer; end: number }> {
  const file = await open(logPath);
  try {
    const slice = async (start: number, end: number) =>
      (await file.read(Buffer.alloc(end - start), 0, end - start, start)).buffer;
    const size = Math.max(from, (await file.stat()).size);
    // A running command may be in the middle of a sequence, which is then left for the next read.
    const ending = (await slice(Math.max(from, size - 16), size)).toString('latin1');
    const end = size - (UNFINISHED.exec(ending)?.[0].length ?? 0);
    const first = firstLines(await slice(from, Math.min(end, from + WINDOW_BYTES)));
    const rest = await slice(Math.max(from + first.length, end - WINDOW_BYTES), end);
    const last = firstLines(rest.reverse()).reverse();
    return first.length + last.length < end - from
      ? { first, last, end }
      : { first: Buffer.concat([first, last]), end };
  } finally {
    await file.close();
  }
}

function firstLines(bytes: Buffer): Buffer {
  let end = -1;
  for (let count = 0; count < WINDOW_LINES; count++) {
    end = bytes.indexOf('\n', end + 1);
    if (end < 0) return bytes;
  }
  return bytes.subarray(0, Math.max(end, KEPT_BYTES));
}

async function visible(bytes: Buffer): Promise<Buffer> {
  const text = bytes
    .toString()
    .replace(SEQUENCE, (sequence) => (DRAWING.test(sequence) ? sequence : ''))
    .replace(/\r\n|\x07/g, (found) => found.slice(1));
  if (!/[\r\x08\x1b]/.test(text)) return Buffer.from(text);
  const { screenAfter } = await import('./terminal');
  // A terminal would start a new line or a sequence of its own at these.
  return Buffer.from(await screenAfter(text.replace(/[\0\v\f\x0e\x0f\x80-\x9f]/g, ' ')));
}
