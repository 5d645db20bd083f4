import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { projectEncoding } from '../../src/workspace/files/declared-encoding';
import { act, read, write } from '../support/acting';
import { byAgent, call, scratchFor, setUp } from '../support/harness';

const edit = (file_path: string, old_string: string, new_string: string, more = {}) =>
  call('Edit', { file_path, old_string, new_string, ...more });
const patch = (...lines: string[]) =>
  call('apply_patch', { input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') });
/** A byte for each character. */
const raw = (text: string) => Buffer.from(text, 'latin1');
const wide = (text: string) => Buffer.from(text, 'utf16le');
const charset = (name: string) => ({ '.editorconfig': `root = true\n[*]\ncharset = ${name}\n` });
const bytesOf = (world, name: string) => readFileSync(world.path(name));
const saying = (cause: RegExp) => expect.stringMatching(cause);

describe('a declared encoding', () => {
  test.each([
    ['.editorconfig', { files: charset('windows-1252') }],
    ['.gitattributes', { files: { ...charset('utf-8'), '.gitattributes': '*.txt working-tree-encoding=CP1252\n' } }],
    ['the editor', { editor: { encodingOf: async () => 'windows1252' } }],
    ['the settings', { files: { '.vscode/settings.json': '{ // Old code.\n"files.encoding": "windows1252", }' } }],
  ])('from %s holds for every file tool', async (_, setting) => {
    const old = raw('caf\xe9 5\x80\r\n');
    const files = { ...setting.files, 'a.txt': old, 'b.txt': old, 'c.txt': old, 'plain.txt': 'tea\n' };
    const calls = [
      ...['a.txt', 'b.txt', 'c.txt', 'plain.txt'].map((name) => read(name)),
      write('a.txt', 'café 5€\nthé\n'),
      edit('b.txt', 'café', 'œuf'),
      patch('*** Update File: c.txt', ' café 5€', '+thé'),
      edit('plain.txt', 'tea', 'thé'),
      write('new.txt', 'thé\n'),
      write('.swarm/artifacts/notes.txt', 'thé\n'),
    ];
    const world = await act([calls], { ...setting, files });
    expect(world.texts[0]).toBe('1\tcafé 5€');
    expect(world.results[5].change.diff).toContain('+œuf 5€');
    const longer = 'caf\xe9 5\x80\r\nth\xe9\r\n';
    expect(['a.txt', 'b.txt', 'c.txt', 'plain.txt', 'new.txt'].map((name) => bytesOf(world, name))).toEqual(
      [longer, '\x9cuf 5\x80\r\n', longer, 'th\xe9\n', 'th\xe9\n'].map(raw),
    );
    expect(world.read('.swarm/artifacts/notes.txt')).toBe('thé\n');
    await world.run.send({ type: 'undo', agent: 'a0' });
    expect(bytesOf(world, 'b.txt')).toEqual(old);
  });

  test('holds in the built command, which loads the code pages on first use', async () => {
    const files = { ...charset('gbk'), a: raw('\xd6\xd0') };
    const world = await setUp(byAgent({ root: [[read('a'), edit('a', '中', '中文')]] }), { files });
    await world.swarm('run', 'Go.', '--mode', 'edits', '--budget', '0', ...world.modelFlags);
    expect(bytesOf(world, 'a')).toEqual(raw('\xd6\xd0\xce\xc4'));
  });

  test('of latin1 shows the signs of Windows-1252, and adds them only to a file that has some', async () => {
    const files = { ...charset('latin1'), a: raw('\x93caf\xe9\x94 5\x80'), b: raw('caf\xe9'), c: raw('\x9d a') };
    const calls = [read('a'), read('b'), read('c'), edit('a', '5€', '6 €…'), edit('b', 'é', '€'), edit('c', 'a', 'é')];
    const world = await act([calls], { files });
    expect([world.texts[0], world.texts[4]]).toEqual(['1\t“café” 5€', saying(/has no "€"/)]);
    expect(['a', 'b', 'c'].map((name) => bytesOf(world, name))).toEqual(
      ['\x93caf\xe9\x94 6 \x80\x85', 'caf\xe9', '\x9d \xe9'].map(raw),
    );
  });

  test.each([
    ['a folder above', { files: { '../.editorconfig': '[*.c]\ncharset = latin1' } }],
    ['a folder below', { files: { 'old/.gitattributes': '*.c working-tree-encoding=CP850' } }, '\x82'],
    ['the editor', { editor: { encodingOf: async () => 'windows1252' } }],
  ])('from %s holds for Grep', async (_, setting, letter = '\xe9') => {
    const old = raw(`tea\r\ncaf${letter} noir\r\n`);
    const files = { ...setting.files, '.gitignore': 'out.c', 'old/a.c': old, 'old/out.c': old, 'z.md': '\uFEFFcafé' };
    const grep = (pattern: string, more = {}) => call('Grep', { pattern, ...more });
    const calls = [
      grep('CAFÉ', { '-i': true }),
      grep('caf.*noir', { path: 'old/a.c', '-C': 1 }),
      grep('caf', { type: 'c', output_mode: 'count' }),
      grep('é', { head_limit: 1, '-l': true }),
      grep('é', { offset: 1, '-l': true }),
    ];
    const { texts } = await act([calls], { ...setting, files });
    expect(texts.slice(0, 3)).toEqual([
      'old/a.c:2:café noir\nz.md:1:café',
      'old/a.c-1-tea\nold/a.c:2:café noir',
      'old/a.c:1',
    ]);
    expect(
      texts
        .slice(3)
        .map((page) => page.split('\n')[0])
        .sort(),
    ).toEqual(['old/a.c', 'z.md']);
  });

  test('of two bytes a character holds for Grep, and opens no denied file', async () => {
    const files = {
      '.gitattributes': '*.sj working-tree-encoding=SJIS\n*.le working-tree-encoding=UTF-16LE',
      'a.sj': raw('\x83A\n'),
      'a.le': wide('A\n'),
      'no.le': wide('A\n'),
    };
    const config = { permission: { read: { 'no.le': 'deny' } } };
    const { texts } = await act([['A', 'ア'].map((pattern) => call('Grep', { pattern, glob: '*.{sj,le}' }))], {
      files,
      config,
    });
    expect(texts).toEqual([saying(/^a.le:1:A\n\[Files that you may not read/), 'a.sj:1:ア']);
  });

  test('keeps a match off the second half of a character', async () => {
    const files = { ...charset('shift_jis'), a: raw('\x95\\ a\\b') };
    const world = await act([[read('a'), edit('a', '\\', '/', { replace_all: true })]], { files });
    expect([world.texts[0], bytesOf(world, 'a')]).toEqual(['1\t表 a\\b', raw('\x95\\ a/b')]);
  });

  test('gives way to a byte order mark, and gives a new file its own', async () => {
    const files = {
      '.gitattributes': '*.rc working-tree-encoding=UTF-16LE-BOM\n*.le working-tree-encoding=UTF-16LE\n',
      ...charset('latin1'),
      little: wide('\uFEFFé😀\r\n'),
      big: wide('\uFEFFé😀\r\n').swap16(),
      eight: '\uFEFFé😀\r\n',
      'a.le': wide('é😀\r\n'),
    };
    const names = ['little', 'big', 'eight', 'a.le'];
    const calls = [...names.flatMap((name) => [read(name), edit(name, 'é', 'a\nü')]), write('new.rc', 'a')];
    const world = await act([calls], { files });
    const text = '\uFEFFa\r\nü😀\r\n';
    expect([...names, 'new.rc'].map((name) => bytesOf(world, name))).toEqual([
      wide(text),
      wide(text).swap16(),
      Buffer.from(text),
      wide(text.slice(1)),
      wide('\uFEFFa'),
    ]);
    expect(world.results[1].change).toMatchObject({ added: 2, removed: 1 });
  });

  test.each([
    ['lacks a character', 'latin1', raw('caf\xe9'), 'ő', /latin1 by .editorconfig, which has no "ő" \(U\+0151\)/],
    ['is unknown', 'klingon', raw('caf\xe9'), 'tea', /klingon by .editorconfig, an unknown encoding/],
    ['does not fit the bytes', 'windows-1252', raw('caf \x9d'), 'é', /some of its bytes are not that/],
    ['spells a character in two ways', 'cp932', raw('caf \x87\x90'), '表', /some of its bytes are not that/],
    ['would be mixed with UTF-8', 'latin1', Buffer.from('café'), 'é', /valid UTF-8 too/],
  ])('that %s changes nothing, and is named', async (_, name, a, text, cause) => {
    const world = await act([[read('a'), edit('a', 'caf', text), write('a', text)]], {
      files: { ...charset(name), a },
    });
    expect([...world.texts.slice(1), bytesOf(world, 'a')]).toEqual([saying(cause), saying(cause), a]);
  });

  test('is read from .gitattributes as git reads it', () => {
    const set = (name: string) => `working-tree-encoding=${name}`;
    const world = scratchFor();
    world.commitAll();
    world.write({
      '.gitattributes': [
        `[attr]old text ${set('CP850')}`,
        `# * ${set('NO')}`,
        `*.txt ${set('CP1252')}`,
        `/top.c\t${set('KOI8-R')}`,
        `app/(shop)/** ${set('GBK')}`,
        `"a b.[ch]" old`,
        `*.{x,y} ${set('BIG5')}`,
        `[!a].z ${set('BIG5')}`,
        'free.txt -working-tree-encoding',
      ].join('\r\n'),
      'sub/.gitattributes': `*.txt ${set('SJIS')}\nnone.txt !working-tree-encoding\n`,
      '.git/info/attributes': `own.txt ${set('EUC-KR')}\n`,
    });
    const names =
      'a.txt,.d/a.txt,top.c,d/top.c,app/(shop)/a/b,app/shop/a,a b.h,a.x,a.z,b.z,free.txt,sub/a.txt,sub/none.txt,sub/own.txt';
    for (const name of names.split(',')) {
      const answer = world.git('check-attr', 'working-tree-encoding', '--', name).split(' ').at(-1);
      expect(projectEncoding(world.path(name))?.name, name).toBe(answer.startsWith('un') ? undefined : answer);
    }
  });

  test('is read from the nearest .editorconfig that has one, up to the root', () => {
    const world = scratchFor({
      '../.editorconfig': '[*]\ncharset = beyond',
      '.editorconfig':
        '\uFEFFroot = true\n[*.{c,h}]\nCharset = Latin1\n; charset = no\n[lib/**.js]\ncharset=gbk\n[f{1..3}.c]\ncharset = unset',
      'sub/.editorconfig': '[*.h]\rcharset = big5\r\n',
    });
    const expected = { 'sub/a.c': 'latin1', 'sub/a.h': 'big5', 'lib/a.js': 'gbk', 'lib/a/b/c.js': 'gbk' };
    for (const name of [...Object.keys(expected), 'a.js', 'f2.c']) {
      expect(projectEncoding(world.path(name))?.name, name).toBe(expected[name]);
    }
  });
});

describe('a file that is not UTF-8, with nothing declared,', () => {
  test('is not replaced, nor copied without its accents', async () => {
    const files = { a: raw('caf\xe9\n'), wide: wide('café\n') };
    const calls = [
      [read('a'), read('wide'), write('a', 'caf\uFFFD\nmore\n'), write('a', 'cafe\n')],
      [patch('*** Delete File: a', '*** Add File: a', '+cafe'), write('wide', ''), write('copy', 'caf\uFFFD\n')],
    ];
    const world = await act(calls, { files });
    const undeclared = saying(/not UTF-8, and no encoding is declared.*editorconfig/);
    expect(world.texts.slice(2)).toEqual([...Array(3).fill(undeclared), saying(/UTF-16/), saying(/would be lost/)]);
    expect([bytesOf(world, 'a'), bytesOf(world, 'wide'), world.exists('copy')]).toEqual([files.a, files.wide, false]);
  });

  test('is not edited where a match may be half of a character', async () => {
    const files = { a: raw('\x95\\ \x83A a\\b\nend\xa0\n') };
    const calls = [
      edit('a', '\\', '\\\\', { replace_all: true }),
      edit('a', 'A a', 'B a'),
      patch('*** Update File: a', '-end', '+stop'),
    ];
    const world = await act([[read('a'), ...calls, edit('a', 'a\\b', 'a/b')]], { files });
    expect(world.texts.slice(1, 4)).toEqual(Array(3).fill(saying(/not UTF-8/)));
    expect(bytesOf(world, 'a')).toEqual(raw('\x95\\ \x83A a/b\nend\xa0\n'));
  });
});
