import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { Refusal } from '../../protocol/errors';
import { Slots } from './slots';

// .gitignore also counts in a folder that is not a repository yet.
const ALWAYS = ['--no-config', '--hidden', '--no-require-git', '--no-messages', '--glob=!.git'];

// Each search uses every core already.
const searches = new Slots(Math.max(4, availableParallelism()));

/** ripgrep's output, a line at a time. Leaving the loop ends the search. */
export async function* ripgrep(args: string[], cwd: string, signal: AbortSignal): AsyncGenerator<string> {
  const release = await searches.take(signal);
  try {
    yield* search(args, cwd, signal);
  } finally {
    release();
  }
}

async function* search(args: string[], cwd: string, signal: AbortSignal): AsyncGenerator<string> {
  const { ripgrepPath } = await import('./ripgrep-path');
  const child = spawn(await ripgrepPath(), [...ALWAYS, ...args], {
    cwd,
    signal,
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
  });
  const finished = Promise.all([text(child.stderr), once(child, 'close')]);
  finished.catch(() => child.stdout.destroy());
  try {
    yield* createInterface({ input: child.stdout, signal });
    const [errorText] = await finished;
    if (child.exitCode === 2 && errorText) throw new Refusal(withoutFlags(errorText));
  } finally {
    child.kill();
  }
}

/** Rewords ripgrep's advice to use a flag, which a model would try on other programs. */
function withoutFlags(errorText: string): string {
  return errorText
    .replace(/Consider enabling multiline.*/s, 'Set `multiline` to true to match across lines.')
    .replace(/Consider enabling PCRE2.*/s, 'Write the pattern without it.')
    .trim();
}
