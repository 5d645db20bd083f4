import { expect, test } from 'vitest';
import { act, bash, cast, read, write } from '../support/acting';
import { call, hang } from '../support/harness';

const LONG = `first\r\n${'x'.repeat(4000)}\r\nlast\r\n`;
const MANY = 'line\n'.repeat(2500);
const errors = ({ results }) => results.filter(({ isError }) => isError).map(({ text }) => text);
const readOn = (place: string) => expect.stringMatching(`not seen all of it.* ${place}\\.$`);

test.each([
  ['a cut line', LONG, {}, { offset: 2, column: 2001 }, 'offset 2, column 2001'],
  ['a second page', MANY, {}, { offset: 2001 }, 'offset 2001'],
  ['lines above an offset', LONG, { offset: 2, column: 3000 }, undefined, 'offset 1'],
])('a file is not replaced until %s has been shown', async (_, a, first, rest, place) => {
  const others = rest ? [read('a', rest)] : [read('a'), read('a', { offset: 2, limit: 1 })];
  const world = await act([[read('a', first), write('a', 'short'), ...others, write('a', 'whole')]], { files: { a } });
  expect([errors(world), world.read('a')]).toEqual([[readOn(place)], 'whole']);
});

test('neither an edit nor a move counts as having seen the rest', async () => {
  const calls = [
    read('a'),
    call('Edit', { file_path: 'a', old_string: 'first', new_string: 'top' }),
    write('a'),
    call('apply_patch', { input: '*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch' }),
    write('b'),
    write('a', 'another'),
    read('a', { limit: 1 }),
    write('a', 'again'),
  ];
  const world = await act([calls], { files: { a: LONG } });
  expect(errors(world)).toEqual(Array(2).fill(readOn('offset 2, column 2001')));
  expect([world.read('a'), world.read('b')]).toEqual(['again', LONG.replace('first', 'top')]);
});

const NUMBERED = Array.from({ length: 2500 }, (_, index) => `line ${index + 1}.\r\n`).join('');
const edit = (old_string, new_string) => call('Edit', { file_path: 'a', old_string, new_string });

test.each([
  ['adds lines', NUMBERED, [edit('line 7.', 'é\nb\nc')], { offset: 2003 }],
  ['removes a line', NUMBERED, [edit('line 7.\n', '')], { offset: 2000 }],
  ['is on both sides of the cut', NUMBERED, [edit('00.\n', '00!\n')].map(everywhere), { offset: 2001 }],
  ['is in the cut line', `a${'x'.repeat(4000)}z`.concat('\nb'), [edit('ax', 'new x')], { offset: 1, column: 2004 }],
])('what was seen before an edit that %s stays seen, and no more', async (_, a, edits, rest) => {
  const world = await act([[read('a'), ...edits, write('a', 'short'), read('a', rest), write('a', 'whole')]], {
    files: { a },
  });
  const place = `offset ${rest.offset}${rest.column ? `, column ${rest.column}` : ''}`;
  expect([errors(world), world.read('a')]).toEqual([[readOn(place)], 'whole']);
});

function everywhere({ name, args }) {
  return call(name, { ...args, replace_all: true });
}

test('an agent can replace a long file that it wrote itself', async () => {
  const world = await act([[write('a', MANY), read('a'), write('a', 'short')]]);
  expect(world.read('a')).toBe('short');
});

test('a resumed run knows what was not shown', async () => {
  let isResumed = false;
  const next = (turn) => (isResumed ? [write('long'), write('short')] : hang(turn));
  const files = { long: LONG, short: 'old' };
  const world = await cast({ root: [[read('long'), read('short')], next] }, { files, mode: 'auto' });
  await expect.poll(() => world.server.turns.length).toBe(2);
  await world.run.close();
  isResumed = true;
  const { run } = await world.open({ resume: undefined });
  await run.send({ type: 'continue' });
  await run.settled();
  expect([world.read('long'), world.read('short')]).toEqual([LONG, 'new\n']);
});

const asShown = ({ results }) => results[0].replace(/^\d+\t/gm, '');
const heredoc = (text: string) => bash(`cat > b <<'EOF'\n${text}\nEOF`);

test.each([
  ['a line that Read cut', read('a'), LONG],
  ['a page of Read', read('a', { limit: 3 }), NUMBERED],
  ['a line that Grep cut', call('Grep', { pattern: 'x' }), LONG],
  ["a command's cut output", bash('cat a'), NUMBERED],
])('%s is not written back, but its mark can be quoted', async (_, look, a) => {
  let mark = '';
  const copy = (turn) => {
    [mark] = /\[[^[]*cut[^\]]*\]/i.exec(turn.results[0]);
    const docs = `It ends in \`${mark}\`, or:\n\n${mark}\n`;
    return [write('b', asShown(turn)), heredoc(asShown(turn)), write('docs', docs), bash(`echo '${mark}' > note`)];
  };
  const world = await act([look, copy], { files: { a } });
  expect(errors(world)).toEqual(Array(2).fill(expect.stringContaining('would be lost')));
  expect([world.exists('b'), world.read('docs'), world.read('note')]).toEqual([
    false,
    expect.stringContaining(mark),
    `${mark}\n`,
  ]);
});

test('a cut line is refused also when its end was changed, or it came from elsewhere', async () => {
  const line = `${'y'.repeat(2000)} [line cut at 2000 characters]`;
  const world = await act([[write('b', line), heredoc(line)]]);
  expect([errors(world).length, world.exists('b')]).toEqual([2, false]);
});

test('a document that quotes marks can be copied and moved', async () => {
  const a = 'So:\nabc [line cut at 2000 of 4000 characters]\n[Cut after line 2 of 9. Continue with offset 3.]\n';
  const move = call('apply_patch', { input: '*** Begin Patch\n*** Update File: a\n*** Move to: c\n*** End Patch' });
  const world = await act([[read('a'), bash('cat a'), write('b', a), move]], { files: { a } });
  expect([errors(world), world.read('b'), world.read('c')]).toEqual([[], a, a]);
});

test('a shell line does not write back what Read could not decode', async () => {
  const world = await act([[read('a'), heredoc('caf\uFFFD')]], { files: { a: Buffer.from('café', 'latin1') } });
  expect([errors(world), world.exists('b')]).toEqual([[expect.stringContaining('would be lost')], false]);
});

test('lines that stay keep their endings in a file that mixes them', async () => {
  const world = await act([[read('a'), write('a', 'one\nnew\ntwo\nfour\n')]], {
    files: { a: 'one\r\ntwo\nthree\nfour\r\n' },
  });
  expect(world.read('a')).toBe('one\r\nnew\r\ntwo\nfour\r\n');
});
