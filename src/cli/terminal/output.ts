/** Replaces control characters, so that no escape sequence from a model or a file reaches the terminal. */
export function printable(text: string): string {
  return text.replace(/\r\n/g, '\n').replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

export function print(text: string): void {
  process.stderr.uncork();
  process.stdout.write(`${printable(text)}\n`);
}

/**
 * Prints to standard error. The lines of one tick share one write, since a write blocks and many agents print at once.
 */
export function printErr(text: string): void {
  if (!process.stderr.writableCorked) {
    process.stderr.cork();
    setImmediate(() => process.stderr.uncork());
  }
  process.stderr.write(`${printable(text)}\n`);
}
