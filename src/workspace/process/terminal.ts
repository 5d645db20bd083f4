// oxlint-disable no-control-regex
import xterm from '@xterm/headless';

const FEWEST_COLUMNS = 80;
const MOST_COLUMNS = 512;
const ROWS = 100;
const SCROLLBACK = 20_000;
/** Splits a stretch of text after 240 characters, which is as much as any progress bar needs. */
const OVERFLOW = /(?<=[\p{Cc}]|^)([^\p{Cc}]{240})([^\p{Cc}]+)/gu;
/** Escape sequences that act on the whole screen. Only the last ones count, as they undo the earlier ones. */
const WHOLE_SCREEN = /\x1b(?:\[[\d;]*J|[cM])/g;
const MOST_WHOLE_SCREENS = 100;
/** Substitute characters come from Unicode's private use planes. */
const FIRST_STAND_IN = 0xf0000;
const STAND_INS = /[\u{f0000}-\u{10ffff}]/gu;

/**
 * The text on a screen of endless width, and above it, once it has been sent `output`. Tabs and the ends of long lines
 * cross the screen as one character each, so that they are neither expanded nor wrapped.
 */
export async function screenAfter(output: string): Promise<string> {
  const originals: string[] = [];
  const known = new Map<string, string>();
  const standIn = (text: string) => {
    const character = known.get(text) ?? String.fromCodePoint(FIRST_STAND_IN + originals.push(text) - 1);
    known.set(text, character);
    return character;
  };
  const restore = (text: string): string =>
    text.replace(STAND_INS, (one) => originals[Number(one.codePointAt(0)) - FIRST_STAND_IN] ?? '');
  let wholeScreens = output.match(WHOLE_SCREEN)?.length ?? 0;
  const narrow = output
    .replace(WHOLE_SCREEN, (sequence) => (wholeScreens-- > MOST_WHOLE_SCREENS ? '\x1b[K' : sequence))
    .replace(STAND_INS, '\uFFFD')
    .replaceAll('\t', standIn('\t'))
    .replace(OVERFLOW, (_, kept: string, rest: string) => kept + standIn(restore(rest)));

  // Erasing costs by the column, and no character is wider than its bytes.
  const widest = narrow
    .split(/[\r\n]|\x1b\[[\d;]*[GH]/)
    .reduce((most, row) => Math.max(most, Buffer.byteLength(row)), 0);
  const cols = Math.min(MOST_COLUMNS, Math.max(FEWEST_COLUMNS, widest + 1));
  const options = { cols, rows: ROWS, scrollback: SCROLLBACK, convertEol: true, allowProposedApi: true };
  const terminal = new xterm.Terminal({ ...options, logLevel: 'off' });
  try {
    await new Promise<void>((resolve) => terminal.write(narrow, resolve));
    const buffer = terminal.buffer.active;
    const lines: string[] = [];
    for (let row = 0; row < buffer.length; row++) {
      const line = buffer.getLine(row);
      lines.push((line?.isWrapped ? (lines.pop() ?? '') : '') + (line?.translateToString(true) ?? ''));
    }
    const text = restore(lines.map((line) => line.trimEnd()).join('\n')).trimEnd();
    return output.endsWith('\n') ? `${text}\n` : text;
  } finally {
    terminal.dispose();
  }
}
