import { expect, test } from 'vitest';
import { act, cast, rule } from '../../support/acting';
import { call } from '../../support/harness';

const glob = (pattern: string, path?: string) => call('Glob', { pattern, path });
const grep = (pattern: string, more = {}) => call('Grep', { pattern, ...more });
const LEFT_OUT = '[Files that you may not read without approval are left out.]';

const files = {
  '.gitignore': 'dist/\r\n*.log\r\n',
  '.git/HEAD': 'needle',
  '.config/c.ts': '',
  'dist/built.ts': 'needle',
  'debug.log': 'needle',
  'src/a.ts': 'one\r\nneedle\r\n',
  'src/deep/b é.ts': '\uFEFFneedle --flag',
  'notes.md': 'Needle',
};

test('Glob lists matching files, hidden ones too, and skips what git ignores', async () => {
  const calls = [glob('*.ts'), glob('src/*.ts'), glob('**/*.{ts,md}', 'src/deep'), glob('*.log'), glob('*', 'nowhere')];
  const { texts } = await act([calls], { files });
  expect(texts).toEqual([
    '.config/c.ts\nsrc/a.ts\nsrc/deep/b é.ts',
    'src/a.ts',
    'src/deep/b é.ts',
    'No files match.',
    expect.stringContaining('does not exist'),
  ]);
});

test('Grep gives file, line and text, and skips what git ignores', async () => {
  const calls = [
    grep('^needle'),
    grep('needle$', { path: 'src/a.ts' }),
    grep('needle', { glob: '*.md', '-i': true }),
    grep('--flag'),
    grep('needle', { path: 'debug.log' }),
    grep('haystack'),
    grep('('),
  ];
  const { texts } = await act([calls], { files });
  expect(texts).toEqual([
    'src/a.ts:2:needle\nsrc/deep/b é.ts:1:needle --flag',
    'src/a.ts:2:needle',
    'notes.md:1:Needle',
    'src/deep/b é.ts:1:needle --flag',
    'debug.log:1:needle',
    'No matches.',
    expect.stringContaining('unclosed group'),
  ]);
});

test('both say when they cut', async () => {
  const many = Object.fromEntries(Array.from({ length: 210 }, (_, index) => [`f${index}`, 'x'.repeat(900)]));
  const { texts } = await act([[glob('f*'), grep('x')]], { files: many });
  const [listed, found] = texts.map((text) => text.split('\n'));
  expect([listed.length, found.length]).toEqual([201, 201]);
  expect([listed[200], found[200]]).toEqual([
    expect.stringContaining('200 of 210'),
    expect.stringContaining('Cut at 200'),
  ]);
  expect(found[0].length).toBeLessThan(400);
});

test('Grep shows nothing of secret or denied files', async () => {
  const agents = { root: { rules: [rule('read', 'private/**', 'deny')] } };
  const { texts } = await act([grep('KEY')], { agents, files: { '.env': 'KEY=1', 'private/a': 'KEY=2', b: 'KEY' } });
  expect(texts[0]).toBe(`b:1:KEY\n${LEFT_OUT}`);
});

test('a search outside that the user allows once shows its matches, but still no secrets', async () => {
  const files = { '~/lib/a': 'KEY', '~/lib/.env': 'KEY=1' };
  const { answer, run, results, path } = await cast({ root: [grep('KEY', { path: '../home/lib' })] }, { files });
  expect(await answer({ kind: 'once' })).toMatchObject({ verb: 'search', reason: 'It is outside the workspace.' });
  await run.settled();
  expect(results('root')[0].text).toBe(`${path('~/lib/a')}:1:KEY\n${LEFT_OUT}`);
});

test('OpenUrl opens this machine freely, asks for another host, and takes only web addresses', async () => {
  const shown = [];
  const editor = { openUrl: async (url: string) => void shown.push(url) };
  // With no browser, nothing is loaded.
  const before = ({ env, path }) => (env.SWARM_BROWSER = path('missing'));
  const urls = ['http://localhost:3000/a b', 'http://localhost@app.invalid/', 'command:workbench.action.quit'];
  const calls = urls.map((url) => call('OpenUrl', { url }));
  const { texts } = await act([calls], { editor, mode: 'ask', before });
  expect(shown).toEqual(['http://localhost:3000/a%20b']);
  expect(texts.slice(1)).toEqual([expect.stringContaining('needs approval'), expect.stringContaining('http or https')]);
  expect((await act([calls[0]], { before })).texts[0]).toMatch(/cannot be shown a page here.*not checked/s);
});

test('a rule for OpenUrl holds for its host with a final dot too', async () => {
  const shown = [];
  const editor = { openUrl: async (url: string) => void shown.push(url) };
  const agents = { root: { tools: ['OpenUrl'], rules: [rule('openurl', 'app.invalid', 'deny')] } };
  const calls = ['app.invalid', 'app.invalid.', 'other.invalid'].map((host) =>
    call('OpenUrl', { url: `http://${host}/` }),
  );
  await act([calls], { editor, agents, mode: 'auto' });
  expect(shown).toEqual(['http://other.invalid/']);
});

test.each([
  [{ '-C': 1, path: 'a.py' }, 'a.py-1-one\na.py:2:hit\na.py-3-three\n--\na.py-5-five\na.py:6:hit hit'],
  [{ '-A': '1', '-n': false, glob: '*.py' }, 'a.py:hit\na.py-three\n--\na.py:hit hit'],
  [{ before: 1, context: 0, max_matches_per_file: 1, type: 'py' }, 'a.py-1-one\na.py:2:hit'],
  [{ output_mode: 'count' }, 'a.py:2\nb.ts:1'],
  [{ names_only: true, no_ignore: true, include_pattern: '*.log,*.ts' }, 'b.ts\nc.log'],
  [{ glob: '!*.py' }, 'b.ts:1:hit.'],
  [{ head_limit: 1, offset: 1 }, 'a.py:6:hit hit\n[Cut at 1 lines. Narrow the search, or continue with offset 2.]'],
  [{ pattern: 'one.hit', multiline: true }, 'a.py:1:one\na.py:2:hit'],
  [{ pattern: 'HIT.', isRegexp: false, case_sensitive: false }, 'b.ts:1:hit.'],
  [{ pattern: 'f..e', '-o': true }, 'a.py:5:five'],
  [{ type: 'nothing' }, expect.stringContaining('give a glob')],
  [{ '-i': true, case_sensitive: true }, expect.stringContaining('disagree')],
])('Grep with %j', async (options, answer) => {
  const files = {
    'a.py': 'one\nhit\nthree\nfour\nfive\nhit hit\n',
    'b.ts': 'hit.',
    'c.log': 'hit',
    '.gitignore': '*.log',
  };
  expect((await act([grep('hit', options)], { files })).texts).toEqual([answer]);
});

test('Grep shows no context, count or name of a secret file', async () => {
  const calls = [{ '-C': 1 }, { output_mode: 'count' }, { '-l': true }].map((options) => grep('KEY', options));
  expect((await act([calls], { files: { '.env': 'A=1\nKEY=2' } })).texts).toEqual(Array(3).fill(LEFT_OUT));
});

test('the pages of a search hold each match once', async () => {
  const names = Array.from({ length: 300 }, (_, index) => `d${index % 7}/f${index}`);
  const calls = [0, 200].map((offset) => grep('x', { offset, output_mode: 'files_with_matches' }));
  const { texts } = await act([calls], { files: Object.fromEntries(names.map((name) => [name, 'x'])) });
  expect(texts.join('\n').match(/^d.*/gm).sort()).toEqual(names.sort());
});

const project = ['a.js', 'app/(a)/b.tsx', 'app/(a)/deep/c.ts', 'app/d.md', 'e copy.md', 'My app/f.rs'];
const inProject = { files: Object.fromEntries(project.map((name) => [name, 'hit'])) };

test('globs may be parted by spaces, and may repeat the searched folder', async () => {
  const cases: [glob: string, path: string | undefined, found: string][] = [
    ['*.js *.md', undefined, 'a.js\napp/d.md\ne copy.md'],
    ['app/** !*.md', undefined, 'app/(a)/b.tsx\napp/(a)/deep/c.ts'],
    ['* copy.md', undefined, 'e copy.md'],
    ['My app/**', undefined, 'My app/f.rs'],
    ['My app/', undefined, 'My app/f.rs'],
    ['app/(a)/**', 'app/(a)', 'app/(a)/b.tsx\napp/(a)/deep/c.ts'],
    ['**/(a)/*', 'app/(a)', 'app/(a)/b.tsx'],
    ['!app/(a)', 'app', 'app/d.md'],
    ['!app', 'app/(a)/deep', 'app/(a)/deep/c.ts'],
    ['*/*', 'app', 'app/(a)/b.tsx'],
  ];
  const calls = cases.flatMap(([one, path]) => [glob(one, path), grep('hit', { glob: one, path, '-l': true })]);
  const { texts } = await act([calls], inProject);
  expect(texts).toEqual(cases.flatMap(([, , found]) => [found, found]));
});

test("Grep's type may be a language or an extension", async () => {
  const found = { tsx: 'app/(a)/b.tsx', JavaScript: 'a.js', '.rs': 'My app/f.rs', 'js,tsx': 'a.js\napp/(a)/b.tsx' };
  const { texts } = await act([Object.keys(found).map((type) => grep('hit', { type, '-l': true }))], inProject);
  expect(texts).toEqual(Object.values(found));
});
