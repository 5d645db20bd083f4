import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readOutput } from '../../src/workspace/process/read-output';
import { act, bash } from '../support/acting';
import { call, scratchFor } from '../support/harness';

const logOf = (output: string) => scratchFor({ log: output }).path('log');
const shown = async (output: string) => (await readOutput(logOf(output))).text;
const frames = (count: number, draw: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => draw(index + 1)).join('');
const LONG = 'word\t'.repeat(1000) + '終';

test.each([
  [
    'a progress bar',
    `start\n${frames(20_000, (n) => `\r${'#'.repeat(60)} ${n}`)}\nend\n`,
    `start\n${'#'.repeat(60)} 20000\nend\n`,
  ],
  ['a spinner', 'wait |\b/\b-\bdone\n', 'wait done\n'],
  ['erasing a line', 'a long frame\r\x1b[Kok\nagain\x1b[2K\x1b[Gfine', 'ok\nfine'],
  ['several bars', `top\na\nb\n${frames(500, (n) => `\x1b[2Aa ${n}\nb ${n}\n`)}`, 'top\na 500\nb 500\n'],
  [
    'styles and links',
    '\x1b[?25l\x1b[1;38:5:9mred\x1b(B\x1b[m \x1b]8;;http://a\x1b\\link\x1b]8;;\x07\r\n',
    'red link\n',
  ],
  ['long lines and tabs', `1\r2\n${LONG}\n\ta\n`, `2\n${LONG}\n\ta\n`],
  ['a frame wider than any screen', `${'a'.repeat(3000)}\r${'b'.repeat(3000)}`, 'b'.repeat(3000)],
  ['a line of megabytes', `1\r2\n${'é'.repeat(900_000)}`, expect.stringMatching(/^2\né+\n.*bytes cut/)],
  ['a screen cleared over and over', frames(50_000, (n) => `\x1b[2J\x1b[Hframe ${n}`), 'frame 50000'],
  ['sequences that would never end', 'a\x1b[2000000000S\x1b[2000000000b\rb', 'b'],
])('output with %s is what a terminal shows', async (_, output, text) => {
  expect(await shown(output)).toEqual(text);
});

test('long output keeps its first and last lines, as drawn', async () => {
  const text = await shown(frames(200_000, (n) => `working\r\x1b[Kline ${n}\n`));
  expect(text).toMatch(/^line 1\nline 2\n.*bytes cut.*\nline 200000\n$/s);
  expect(text).not.toContain('working');
  expect(text.length).toBeLessThan(16_300);
});

test('a sequence that is half written waits for the next read', async () => {
  const log = logOf('one\x1b[3');
  const first = await readOutput(log);
  appendFileSync(log, '1mtwo');
  expect([first.text, (await readOutput(log, first.end)).text]).toEqual(['one', 'two']);
});

test('a command shows its last frame, in the foreground and the background', async () => {
  const bar = String.raw`for n in $(seq 300); do printf '\r%s/300' $n; done`;
  const later = bash(`until [ -e go ]; do sleep 0.05; done; ${bar}`, { run_in_background: true });
  const { texts } = await act([[bash(bar), later, bash('touch go'), call('BashOutput', { id: 'p1', block: true })]]);
  expect([texts[0], texts[3]]).toEqual(['300/300\n[Exit code 0.]', '300/300\n[It exited with code 0.]']);
});
