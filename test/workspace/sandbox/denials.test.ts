import { readdirSync } from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { loadProject } from '../../../src/definitions/project';
import { limitBoundaries, nearest } from '../../../src/workspace/sandbox/boundaries';
import { act, bash, cast, rule } from '../../support/acting';
import { byAgent, call, setUp } from '../../support/harness';
import { needSandbox, tryWriting, WRITER, written } from './support';

beforeEach(needSandbox);

const config = (permission) => ({ '.swarm/config.yaml': JSON.stringify({ permission }) });
const filled = (names: string[], text = 'old') => Object.fromEntries(names.map((name) => [name, text]));
const SHOW = { 'show.sh': 'cat "$@"' };
const delegate = (more = {}) => call('DelegateTask', { task: 'Go.', agent: 'child', name: 'child', ...more });

test('no script changes, removes or moves a denied path, and its neighbours stay free', async () => {
  const kept = ['db/migrations/1.sql', 'app/(staff)/a', 'deep/er/yarn.lock', 'gen/a'];
  const free = ['db/seed', 'db/migrations/draft/a', 'app/a', 'deep/er/a', 'node_modules/x/yarn.lock'];
  const edit = {
    'db/migrations/**': 'deny',
    'db/migrations/draft/**': 'allow',
    'app/(staff)/**': 'deny',
    '*.lock': 'deny',
    'gen/*': 'deny',
  };
  const files = {
    ...WRITER,
    ...config({ edit }),
    ...filled([...kept, ...free]),
    'wreck.sh': 'for f in db app deep gen; do mv $f moved; rm -rf $f; done',
  };
  const lines = [
    tryWriting([...kept.map((name) => `'${name}'`), 'db/migrations/2.sql', 'gen/new', ...free]),
    bash('sh wreck.sh'),
    bash('find db -delete'),
  ];
  const { texts, read } = await act(lines, { files });
  expect(written(texts[0])).toEqual(free);
  expect(texts[1]).toContain('A rule denies changing');
  expect(kept.map(read)).toEqual(kept.map(() => 'old'));
});

test('a denied folder that is missing cannot be made, and nothing is left in its place', async () => {
  const files = { ...WRITER, ...config({ edit: { 'db/migrations/**': 'deny' } }) };
  const { texts, folder } = await act([tryWriting(['db/migrations/1.sql', 'a'])], { files });
  expect(written(texts[0])).toEqual(['a']);
  expect(readdirSync(folder).sort()).toEqual(['.swarm', 'a', 'try.sh']);
});

test('nor after a crash, once the folder is used again', async () => {
  const files = config({ edit: { 'db/migrations/**': 'deny' } });
  const world = await setUp(byAgent({ root: [bash('touch begun; sleep 120')] }), { files });
  const { child, result } = world.start('run', 'Go.', '--agent', 'build', '--mode', 'auto', ...world.modelFlags);
  await expect.poll(() => world.exists('begun')).toBe(true);
  child.kill('SIGKILL');
  await result;
  await world.open({ resume: undefined });
  expect(readdirSync(world.folder).sort()).toEqual(['.swarm', 'begun']);
});

test("a denial holds in a worktree, and a parent's holds for its child's scripts", async () => {
  const files = { ...WRITER, ...config({ edit: { 'db/**': 'deny' } }), ...filled(['db/a', 'docs/a']) };
  const agents = { root: { rules: [rule('edit', 'docs/**', 'deny')] }, child: {} };
  const replies = { root: [delegate({ isolation: 'worktree' })], child: [tryWriting(['db/a', 'docs/a', 'b'])] };
  const world = await cast(replies, { files, agents, mode: 'auto', before: (made) => made.commitAll() });
  await world.run.settled();
  expect(written(world.results('child')[0].text)).toEqual(['b']);
});

test("in a subfolder, the repository's denials hold against scripts", async () => {
  const files = {
    ...config({ edit: { 'app/db/**': 'deny', '*.lock': 'deny' }, read: { 'vault/**': 'deny' } }),
    ...filled(['app/db/a', 'app/a.lock', 'vault/a']),
    'app/try.sh': `cat ../vault/a 2>/dev/null; ${WRITER['try.sh']}`,
  };
  const before = ({ commitAll, host, path, env }) => {
    commitAll();
    host.folder = path('app');
    host.project().outerRules = loadProject({ folder: host.folder, env }).outerRules;
  };
  const { texts } = await act([tryWriting(['db/a', 'a.lock', 'b'])], { files, before });
  expect(written(texts[0])).toEqual(['b']);
});

test('a line that leaves the sandbox is judged by its text', async () => {
  const files = {
    ...filled(['db/kept/a']),
    '~/.swarm/config.yaml': "permission: { unsandboxed: { 'find *': allow }, edit: { 'db/kept': deny } }",
  };
  const { texts, exists } = await act([bash('find db -delete', { unsandboxed: true })], { files });
  expect([texts[0], exists('db/kept/a')]).toEqual([expect.stringContaining('Denied by'), true]);
});

test('what may not be read is hidden, less what is shown', async () => {
  const read = { 'vault/**': 'deny', 'vault/open': 'allow', '*.secret': 'deny', '.env': 'deny' };
  const files = {
    ...SHOW,
    ...config({ read }),
    ...filled(['vault/a', 'x/a.secret'], 'made-up'),
    'vault/open': 'one ',
    '.env': 'two',
  };
  const lines = [bash('sh show.sh vault/open .env vault/a x/a.secret'), bash('grep -r made-up .'), bash('cat .env')];
  const { texts } = await act(lines, { files, config: { sandbox: { shown: ['.env'] } } });
  expect(texts[0]).toMatch(/^one two[^]*sandbox.shown/);
  expect(texts.join()).not.toContain('made-up');
  expect(texts[2]).toContain('Denied by');
});

test('git never takes a hidden file for deleted, nor gets one that it does not track', async () => {
  const files = { ...config({ read: { 'vault/**': 'deny' } }), 'vault/tracked': 'old', '.gitignore': 'key' };
  const before = (made) => (made.commitAll(), made.write({ 'vault/key': 'made-up' }));
  const lines = ['echo a > a && git add -A && git commit -qm A', 'node -v && git pull', 'git add -f vault'];
  const { texts, git } = await act(
    lines.map((line) => bash(line)),
    { files, before },
  );
  expect(texts[1]).toContain('in a call of its own');
  expect(git('ls-files', 'a', 'vault')).toBe('a\nvault/tracked');
});

test('a line may run programs and commit, while a tracked file stays hidden and unchanged', async () => {
  const files = {
    ...config({ read: { 'vault/**': 'deny' } }),
    ...filled(['vault/a b', 'vault/own'], 'made-up'),
    b: 'old',
    'test.sh': 'cat "vault/a b"; echo more >> b; git init -q "$TMPDIR/x" && git -C "$TMPDIR/x" status -s',
    'release.sh': 'echo 2 > b; git commit -qam Release',
  };
  const before = (made) => {
    made.commitAll();
    made.git('update-index', '--skip-worktree', 'vault/own');
    made.write({ 'vault/a b': 'made-up edit', 'vault/new': 'made-up' });
  };
  const lines = [
    'sh test.sh && git status -s && git add -A && git commit -qm A',
    'git checkout -qb side && sh test.sh && git commit -qam B',
    'sh release.sh && git tag v2',
    'echo 3 > b; git stash -q; node -v; git stash pop -q; git diff',
  ];
  const { results, texts, git, read } = await act(
    lines.map((line) => bash(line)),
    { files, before },
  );
  expect(
    results.map(({ command }) => command?.exitCode),
    texts.join(),
  ).toEqual([0, 0, 0, 0]);
  expect(texts.join()).not.toMatch(/made-up| D vault/);
  expect(git('log', '-3', '--format=%s', '--name-only').split(/\n+/)).toEqual(['Release', 'b', 'B', 'b', 'A', 'b']);
  expect(git('status', '-s')).toBe('M b\n M "vault/a b"\n?? vault/new');
  expect([git('ls-files', '-t', 'vault'), read('vault/a b')]).toEqual(['H vault/a b\nS vault/own', 'made-up edit']);
});

const claude = (...deny: string[]) => ({ '.claude/settings.json': JSON.stringify({ permissions: { deny } }) });

test.runIf(process.platform === 'linux')(
  'a denied file that is missing looks missing, and is taken out once made',
  async () => {
    const files = {
      ...WRITER,
      ...claude('Edit(yarn.lock)', 'Edit(.env.local)', 'Edit(conf/prod.yml)'),
      'ls.sh': 'ls -A',
    };
    const { texts, read, exists, events } = await act([bash('sh ls.sh'), tryWriting(['yarn.lock'])], { files });
    expect(texts[0]).not.toMatch(/yarn|\.env|conf\b/);
    expect(texts[1]).toContain('A rule denies writing yarn.lock, so it has been removed');
    const [, copies] = /moved to (.*)\.$/.exec(events.findLast((event) => event.type === 'agent.note').text);
    expect([exists('yarn.lock'), read(`${copies}/yarn.lock`)]).toEqual([false, 'changed\n']);
  },
);

test("a running command's placeholder is not taken for a new file", async () => {
  const files = { 'wait.sh': 'sleep 60', ...claude('Edit(.mcp.json)') };
  const { texts } = await act([bash('sh wait.sh &')], { files });
  expect(texts[0]).toContain('left a process running');
  expect(texts[0]).not.toContain('A rule denies');
});

test('the user says whether a new file that a wildcard denies is theirs', async () => {
  const files = { ...WRITER, ...config({ edit: { '*.sql': 'deny', 'gen/**': 'deny' } }), 'db/old.sql': 'old' };
  const lines = [tryWriting(['db/made.sql', 'a']), tryWriting(['db/saved.sql']), bash('git merge -q side')];
  const before = (made) => {
    made.commitAll();
    made.git('checkout', '-b', 'side');
    made.write({ 'theirs.sql': '' });
    made.commitAll();
    made.git('checkout', 'main');
  };
  const world = await cast({ root: lines }, { files, mode: 'auto', before });
  expect(await world.answer({ kind: 'deny' })).toMatchObject({ verb: 'keep', target: 'db/made.sql' });
  expect(await world.answer({ kind: 'once' })).toMatchObject({ target: 'db/saved.sql' });
  await world.run.settled();
  expect(['db/made.sql', 'db/saved.sql', 'db/old.sql', 'a', 'theirs.sql'].filter(world.exists)).toEqual([
    'db/saved.sql',
    'db/old.sql',
    'a',
    'theirs.sql',
  ]);
});

test('programs get their env files, dependencies and build output, though reading them is denied', async () => {
  const denied = ['.env', '.env.*', 'secrets/**', 'node_modules/**', 'dist', 'dist/private/**', 'package-lock.json'];
  const files = {
    ...claude(...denied.map((name) => `Read(./${name})`)),
    ...filled(['.env.example', 'dist/a', 'package-lock.json', 'node_modules/x/a'], 'seen '),
    ...filled(['secrets/.env', 'dist/private/a'], 'unseen'),
    '.env': 'DB_PASSWORD=madeUpPw77x\n',
    '.gitignore': '.env\nnode_modules\ndist',
    'app.sh': 'cat .env .env.example dist/a package-lock.json node_modules/x/a secrets/.env dist/private/a',
  };
  const lines = ['sh app.sh; git status -s', 'cat .env', 'grep -r DB_ .', 'sh app.sh; git commit --allow-empty -m A'];
  const { texts } = await act(
    lines.map((line) => bash(line)),
    { files, before: (made) => made.commitAll() },
  );
  expect(texts[0]).toContain('DB_PASSWORD=[secret:DB_PASSWORD]\nseen seen seen seen ');
  expect(texts[0]).not.toMatch(/unseen| [MD] /);
  expect(texts[1]).toContain('Denied by');
  expect(texts[2]).not.toContain('DB_PASSWORD');
  expect(texts[2]).not.toContain('.env, .env');
  expect(texts[3]).toContain('Exit code 0');
});

test.runIf(process.platform === 'linux')('git neither shows nor commits an edit to a hidden file', async () => {
  const files = { ...claude('Read(vault/**)'), ...filled(['vault/a', 'b']), 'status.sh': 'git status -s' };
  const before = (made) => (made.commitAll(), made.write({ 'vault/a': 'made-up', b: 'new' }));
  const lines = [
    'git diff',
    'git status -s; grep -r made .',
    'sh status.sh',
    'git add -A && git commit -qm A && git show',
  ];
  const { texts, read, git } = await act(
    lines.map((line) => bash(line)),
    { files, before },
  );
  expect(texts.join()).not.toMatch(/made-up|vault\/a|Nothing was run/);
  expect(texts).toEqual(['+new', ' M b', ' M b', '+new'].map((text) => expect.stringContaining(text)));
  expect([read('vault/a'), git('diff', '--name-only')]).toEqual(['made-up', 'vault/a']);
});

test.runIf(process.platform === 'linux')('nor in a worktree, or from a subfolder', async () => {
  const files = { ...config({ read: { 'app/vault/**': 'deny' } }), ...filled(['app/vault/a', 'app/b']) };
  const lines = ['git diff', 'git commit -qam A && git show'].map((line) => bash(line));
  const edit = (made) => (made.commitAll(), made.write({ 'app/vault/a': 'made-up' }));
  const before = (made) => {
    edit(made);
    made.host.folder = made.path('app');
    made.host.project().outerRules = loadProject({ folder: made.host.folder, env: made.env }).outerRules;
  };
  const { texts } = await act([bash('echo new > b'), ...lines], { files, before });
  const replies = {
    root: [delegate({ isolation: 'worktree' })],
    child: [bash('echo new > app/b; git status -s'), ...lines],
  };
  const world = await cast(replies, { files, agents: { child: {} }, mode: 'auto', before: edit });
  await world.run.settled();
  for (const all of [texts, world.results('child').map(({ text }) => text)]) {
    expect(all.join()).not.toMatch(/made-up|vault\/a/);
    expect(all.slice(1)).toEqual([expect.stringContaining('+new'), expect.stringContaining('+new')]);
  }
  expect(world.read('app/vault/a')).toBe('made-up');
});

test('a build can write its output, unless editing it is denied in so many words', async () => {
  const files = { ...WRITER, ...claude('Read(dist/**)', 'Read(out/**)', 'Edit(out/**)', 'Read(vault/**)') };
  const { texts } = await act([tryWriting(['dist/a', 'out/a', 'vault/a'])], { files });
  expect(written(texts[0])).toEqual(['dist/a']);
});

test('too many matches close their folders, fullest first', () => {
  const paths = [...Array.from({ length: 50 }, (_, n) => `/p/full/${n}`), '/p/src/a', '/p/src/b'];
  expect(
    [
      ...limitBoundaries(
        paths.map((path) => ({ path, closed: true })),
        10,
      ).keys(),
    ].sort(),
  ).toEqual(['/p/full', '/p/src/a', '/p/src/b']);
  const spread = Array.from({ length: 50 }, (_, n) => `/p/all/${n}/x/a`);
  const closed = limitBoundaries(
    spread.map((path) => ({ path, closed: true })),
    10,
  );
  expect([spread.every((path) => nearest(closed, path)), nearest(closed, '/p/a')]).toEqual([true, undefined]);
});
