/** Models and files can put escape sequences in their text. None reaches the terminal. */
export function printable(text: string): string {
  return text.replace(/\r\n/g, '\n').replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

export function print(text: string): void {
  process.stderr.uncork();
  process.stdout.write(`${printable(text)}\n`);
}

/** The lines of one tick go out in one write, which blocks: a thousand agents make many of them. */
export function printErr(text: string): void {
  if (!process.stderr.writableCorked) {
    process.stderr.cork();
    setImmediate(() => process.stderr.uncork());
  }
  process.stderr.write(`${printable(text)}\n`);
}
