import { expect, test } from 'vitest';
import { act, cast, read, write } from '../support/acting';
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
  expect(errors(world)).toEqual([readOn('offset 1'), readOn('offset 1')]);
  expect([world.read('a'), world.read('b')]).toEqual(['again', LONG.replace('first', 'top')]);
});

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

test.each([
  '[line cut at 2000 characters]',
  '[line cut at 2000 of 4000 characters]',
  '[line cut. Read it with offset 2, limit 1. The match is at byte 4000.]',
  '[Cut after line 2000 of 2500. Continue with offset 2001.]',
  '[812 bytes cut. The whole output is in /a.log]',
  '[Cut at 32 kB. Read the file for the rest.]',
])('%s is not written into a file', async (mark) => {
  const world = await act([write('a', `text ${mark}`)]);
  expect([world.texts[0], world.exists('a')]).toEqual([expect.stringMatching(/^Nothing was written/), false]);
});

test('lines that stay keep their endings in a file that mixes them', async () => {
  const world = await act([[read('a'), write('a', 'one\nnew\ntwo\nfour\n')]], {
    files: { a: 'one\r\ntwo\nthree\nfour\r\n' },
  });
  expect(world.read('a')).toBe('one\r\nnew\r\ntwo\nfour\r\n');
});
