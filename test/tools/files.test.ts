import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { act, read, write } from '../support/acting';
import { call } from '../support/harness';

const edit = (file_path: string, old_string: string, new_string: string, more = {}) =>
  call('Edit', { file_path, old_string, new_string, ...more });
const lines = (count: number, width = 0) =>
  Array.from({ length: count }, (_, index) => `line ${index + 1}`.padEnd(width, '.')).join('\n');
const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');

describe('Read', () => {
  test('numbers lines, whatever the line ending or byte order mark', async () => {
    const files = { plain: 'é\n\nb\n', windows: '\uFEFFé\r\n\r\nb\r\n', unended: 'é\n\nb', empty: '' };
    const { texts } = await act([Object.keys(files).map((name) => read(name))], { files });
    expect(texts).toEqual([...Array(3).fill('1\té\n2\t\n3\tb'), '[The file is empty.]']);
  });

  test('pages, and says where it cut', async () => {
    const files = { long: lines(2500), wide: lines(100, 1000), minified: `${'x'.repeat(1999)}😀 and more\n.` };
    const pages = [read('long'), read('long', { offset: 2499 }), read('long', { offset: 7, limit: 1 })];
    const { texts } = await act([[...pages, read('long', { offset: 2501 }), read('wide'), read('minified')]], {
      files,
    });
    expect(texts[0]).toMatch(/\n2000\tline 2000\n\[Cut after line 2000 of 2500. Continue with offset 2001.\]$/);
    expect(texts[1]).toBe('2499\tline 2499\n2500\tline 2500');
    expect(texts[2]).toMatch(/^7\tline 7\n\[Cut after line 7/);
    expect(texts[3]).toBe('The file has only 2500 lines.');
    expect(texts[4]).toMatch(/Cut after line 50 of 100/);
    expect(texts[5]).toMatch(/x \[line cut at 1999 of 2010 characters. Continue with offset 1, column 2000.\]\n2\t.$/);
    expect(texts[5].isWellFormed()).toBe(true);
  });

  test('names the cause when it cannot read a file as it is', async () => {
    const files = {
      binary: Buffer.from([1, 0, 2]),
      utf16: Buffer.from('hi', 'utf16le'),
      latin1: Buffer.from('café', 'latin1'),
      'folder/a': '',
      huge: Buffer.alloc(21 * 1024 * 1024, 'x'),
    };
    const names = ['binary', 'utf16', 'latin1', 'folder', 'huge', 'missing', 'binary/below'];
    const { texts } = await act([names.map((name) => read(name))], { files });
    const causes = [
      /binary/,
      /UTF-16/,
      /not UTF-8.*\n1\tcaf/,
      /is a folder/,
      /20 MB/,
      /not exist/,
      /not a dir|not exist/,
    ];
    expect(texts).toEqual(causes.map((cause) => expect.stringMatching(cause)));
  });

  test('returns an image by its content, not its name', async () => {
    const files = { 'a.jpg': PNG, 'pointer.png': 'version 1', 'big.png': Buffer.concat([PNG, Buffer.alloc(4e6)]) };
    const { results } = await act([Object.keys(files).map((name) => read(name))], { files });
    expect(results[0].images).toEqual([{ mediaType: 'image/png', base64: PNG.toString('base64') }]);
    expect(results[1].text).toBe('1\tversion 1');
    expect(results[2]).toMatchObject({ isError: true, text: expect.stringContaining('3.75 MB') });
  });
});

describe('Edit', () => {
  test('needs one match, or replace_all', async () => {
    const refused = [
      edit('a', 'x', 'y'),
      edit('a', 'ooo', 'y'),
      edit('a', 'z', 'y'),
      edit('a', 'x', 'x'),
      edit('b', 'x', 'y'),
    ];
    const world = await act([[read('a'), ...refused, edit('a', 'x', '$& $1', { replace_all: true })]], {
      files: { a: 'x oooo x\n' },
    });
    const answers = [
      /matches 2 times/,
      /matches 2 times/,
      /not in the file/,
      /the same/,
      /not exist/,
      /Changed a \(\+1 -1\)/,
    ];
    expect(world.texts.slice(1)).toEqual(answers.map((answer) => expect.stringMatching(answer)));
    expect(world.read('a')).toBe('$& $1 oooo $& $1\n');
  });

  test('keeps the byte order mark, and writes new lines with the ending of their neighbours', async () => {
    const files = { a: '\uFEFFone\r\ntwo\r\nthree\nfour \t\r\nlast' };
    const edits = [edit('a', 'one\ntwo', 'ünö\n1½\ntwo'), edit('a', 'three', '3\n3'), edit('a', 'last', 'end\n!')];
    const world = await act([[read('a'), ...edits]], { files });
    expect(world.read('a')).toBe('\uFEFFünö\r\n1½\r\ntwo\r\n3\n3\nfour \t\r\nend\r\n!');
  });

  test('leaves every other byte alone, also in a file that is not UTF-8', async () => {
    const bytes = fc.uint8Array({ min: 1, maxLength: 60 });
    const noise = fc.array(fc.oneof(bytes, fc.constantFrom('\r\n', '\n', '\r', '\uFEFF', 'é')), { maxLength: 8 });
    const samples = fc.sample(fc.tuple(noise, noise), { seed: 7, numRuns: 40 });
    const around = (middle: string) =>
      samples.map(([head, tail]) => Buffer.concat([...head, middle, ...tail].map((part) => Buffer.from(part))));
    const files = Object.fromEntries(around('<before>').entries());
    const names = Object.keys(files);
    const { path } = await act([names.flatMap((name) => [read(name), edit(name, 'before', 'after it')])], { files });
    expect(names.map((name) => readFileSync(path(name)))).toEqual(around('<after it>'));
  });

  test('names an invisible difference, and changes nothing', async () => {
    const files = { spaces: 'é \nb', mac: 'é\rb', decomposed: 'e\u0301\nb' };
    const world = await act([Object.keys(files).flatMap((name) => [read(name), edit(name, 'é\nb', 'x')])], { files });
    expect([1, 3, 5].map((index) => /spaces|carriage return|accented/.exec(world.texts[index])?.[0])).toEqual([
      'spaces',
      'carriage return',
      'accented',
    ]);
    expect(Object.keys(files).map(world.read)).toEqual(Object.values(files));
  });

  test('does not mix two encodings in one file', async () => {
    const files = { a: Buffer.from('café x', 'latin1') };
    const { texts, path } = await act([[read('a'), edit('a', 'x', 'é')]], { files });
    expect(texts[1]).toMatch(/not UTF-8/);
    expect(readFileSync(path('a'))).toEqual(files.a);
  });
});

test('Write creates folders, and keeps the style of a file that it replaces', async () => {
  const files = { windows: '\uFEFFold\r\n', unix: 'old\n' };
  const replies = [
    read('windows'),
    read('unix'),
    ...['windows', 'unix', 'deep/er/né w'].map((name) => write(name, 'a\nb\n')),
  ];
  const world = await act([replies], { files });
  expect(['windows', 'unix', 'deep/er/né w'].map(world.read)).toEqual(['\uFEFFa\r\nb\r\n', 'a\nb\n', 'a\nb\n']);
  expect(world.results.at(-1)).toMatchObject({
    text: 'Created deep/er/né w (+2 -0).',
    change: { added: 2, removed: 0 },
  });
});
