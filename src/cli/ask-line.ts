import { createInterface } from 'node:readline/promises';
import { setImmediate as afterInput, setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from '../protocol/abort';
import { printable } from './output';

/** A question shows only once the keyboard has been still for this long. */
const STILL_MS = 100;
const CTRL_C = '\x03';

/** Settles when every question so far is over. */
let queue: Promise<unknown> = Promise.resolve();

/**
 * One line from the terminal, typed while this question, and no other, was showing. Ctrl+C interrupts the program, as
 * it does elsewhere, and Ctrl+D gives an empty line.
 */
export function askLine(question: string, signal = new AbortController().signal): Promise<string> {
  const answer = queue.then(() => ask(question, signal));
  queue = answer.catch(() => undefined);
  return untilAborted(answer, signal);
}

async function ask(question: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const remark = (await discardTyped(signal)) ? '\nWhat you typed before this question is ignored.\n' : '';
  signal.throwIfAborted();
  if (!process.stdin.readable) return '';
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  try {
    const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
    return (await Promise.race([terminal.question(printable(remark + question), { signal }), closed])).trim();
  } finally {
    terminal.close();
  }
}

/** Tells whether there was anything. Only in raw mode does a terminal give up a line that has not been ended. */
async function discardTyped(signal: AbortSignal): Promise<boolean> {
  const { stdin } = process;
  if (!stdin.isTTY || !stdin.readable) return false;
  let chunks = 0;
  const discard = (typed: Buffer | string) => {
    chunks++;
    if (typed.includes(CTRL_C)) process.kill(process.pid, 'SIGINT');
  };
  const hangUp = () => stdin.destroy();
  stdin.on('error', hangUp).setRawMode(true).on('data', discard).resume();
  try {
    for (let seen = -1; seen < chunks;) {
      seen = chunks;
      await sleep(STILL_MS, undefined, { signal });
      // In a busy process, the timer can fire before any input has been read.
      await afterInput();
    }
  } finally {
    stdin.off('data', discard).pause().setRawMode(false).off('error', hangUp);
  }
  return chunks > 0;
}
