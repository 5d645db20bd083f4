import { expect, test } from 'vitest';
import { globCovers, globsOverlap, matchesGlobs, normalizeGlob } from '../../src/workspace/paths/globs';
import { act } from '../support/acting';
import { call } from '../support/harness';

const NAMES = ['(shop)', '[id]', '[...slug]', '[[...x]]', '{x}', '@modal', '+page', '(.)photo', '(..)(..)up'].concat([
  '$id',
  '[id=int]',
  '[a]-[b]',
  '{{cookiecutter.name}}',
  '($lang)._index',
  'c++ (copy)',
]);
/** What the names would match if they were read as glob syntax. */
const DECOYS = ['shop', 'i', 's', 'x', 'page', 'modal', 'a-b'];
const files = Object.fromEntries([...NAMES, ...DECOYS].map((name) => [`app/${name}/a.ts`, 'needle']));

test('Glob and Grep take the brackets of a folder for its name', async () => {
  const calls = NAMES.flatMap((name) => [
    call('Glob', { pattern: `app/${name}/**` }),
    call('Grep', { pattern: 'needle', glob: `**/${name}/*.[jt]s`, output_mode: 'files_with_matches' }),
    call('Glob', { pattern: '*.{ts,tsx}', path: `app/${name}` }),
  ]);
  const { texts } = await act([calls], { files });
  expect(texts).toEqual(NAMES.flatMap((name) => Array(3).fill(`app/${name}/a.ts`)));
});

test('glob syntax works beside them', async () => {
  const found = {
    'app/[sx]/*': ['s', 'x'],
    'app/@(shop|page)/*': ['page', 'shop'],
    'app/(i|x)/*': ['i', 'x'],
    'app/{(shop),[id],{x}}/*': ['(shop)', '[id]', '{x}'],
    'app/\\[id\\]/*': ['[id]'],
    './app/\\(shop\\)/a.ts': ['(shop)'],
    'app/[[]id]/*': ['[id]'],
    'app/(*)/*': ['(shop)'],
    'app/[...*]/*': ['[...slug]'],
    'app/i/*, app/s/*': ['i', 's'],
  };
  const { texts } = await act([Object.keys(found).map((pattern) => call('Glob', { pattern }))], { files });
  expect(texts).toEqual(Object.values(found).map((names) => names.map((name) => `app/${name}/a.ts`).join('\n')));
});

test.each(NAMES)('an agent can be given the folder %s', (name) => {
  const owned = (glob: string) =>
    Object.keys(files).filter((file) => matchesGlobs([normalizeGlob(glob, '/none')], file));
  const escaped = name.replace(/[()[\]{}]/g, '\\$&');
  for (const glob of [`app/${name}`, `app/${name}/**/*.{ts,tsx}`, `app/${escaped}/**`, `app/{${name},none}/*`]) {
    expect(owned(glob)).toEqual([`app/${name}/a.ts`]);
  }
  const folder = normalizeGlob(`app/${name}${name.endsWith('_index') ? '/' : ''}`, '/none');
  expect([globsOverlap(folder, `app/${name}/a.ts`), globCovers([folder], `app/${name}/b/**`)]).toEqual([true, true]);
  expect(DECOYS.filter((decoy) => globsOverlap(folder, `app/${decoy}`))).toEqual([]);
});
