import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { exportRun } from '../../src/engine/history/export';
import { runPaths } from '../../src/engine/journal/run-paths';
import { act, bash, cast, NO_SANDBOX, read, write, type Cast } from '../support/acting';
import { call } from '../support/harness';
import { delegate } from '../support/scripts';

const PASSWORD = 'made-up-Pa55word';
const TOKEN = 'tk_9fQ2xLm7Rb4Zc8Vn1Hs6Yd3Wp5Ke0Ta';
const ENV = `DEBUG=true\nPORT=3000\nDB_PASSWORD=${PASSWORD}\nAPI_TOKEN="${TOKEN}"\n`;
const MASK = '[secret:DB_PASSWORD]';
const CONFIG = `export const port = 3000;\nexport const password = '${PASSWORD}';\n`;

type World = Pick<Awaited<ReturnType<typeof cast>>, 'run' | 'host' | 'server'>;

const withEnv = (files = {}, more: Cast = {}): Cast => ({
  config: NO_SANDBOX,
  files: { '.env': ENV, ...files },
  ...more,
});
const edit = (file_path: string, old_string: string, new_string: string) =>
  call('Edit', { file_path, old_string, new_string });

async function expectNowhere({ run, host, server }: World, ...values: string[]) {
  await run.close();
  const sent = JSON.stringify(server.turns.map(({ body }) => body));
  const all = [sent, readFileSync(runPaths(host, run.id).journal, 'utf8'), exportRun(host, run.id)].join('\n');
  for (const value of values) expect(all).not.toContain(value);
}

test('no way of printing a secret brings it to the model, the journal or an export', async () => {
  const app = `const text = require('fs').readFileSync('.env', 'utf8');
    console.log(text.includes('${PASSWORD.slice(0, 9)}') ? 'loaded' : 'missing', JSON.stringify(text));`;
  const calls = [
    bash('grep -rn DB_PASSWORD .'),
    bash('node app.cjs'),
    bash('f=.en; cat ${f}v | base64'),
    bash('f=.en; cut -c1-35 ${f}v'),
    bash('node app.cjs; touch printed; sleep 120', { run_in_background: true }),
    bash('until [ -e printed ]; do sleep 0.05; done'),
    call('BashOutput', { id: 'p1' }),
    read('config.js'),
    call('Grep', { pattern: 'password', output_mode: 'content' }),
    edit('config.js', 'const pasword =', 'const secret ='),
    edit('config.js', '3000', '3001'),
  ];
  const world = await act(calls, withEnv({ 'app.cjs': app, 'config.js': CONFIG }));
  expect(world.texts[0]).toContain(`.env:3:DB_PASSWORD=${MASK}\n`);
  expect(world.texts[1]).toContain('loaded "DEBUG=true\\nPORT=3000\\n');
  expect(world.texts[2]).toContain('[secret:DB_PASSWORD:encoded]');
  expect(world.texts[3]).toContain('API_TOKEN="[secret:API_TOKEN:part]\n');
  expect(world.texts[4] + world.texts[6]).toContain(`DB_PASSWORD=${MASK}`);
  expect(world.read('config.js')).toBe(CONFIG.replace('3000', '3001'));
  expect(world.read('.env')).toBe(ENV);
  await expectNowhere(world, PASSWORD, TOKEN.slice(0, 16));
});

test('a value that a cut runs through is masked on both sides of it', async () => {
  const files = {
    line: `${'.'.repeat(1991)}${PASSWORD}\nnext`,
    long: `${'.'.repeat(7991)}${PASSWORD}${'.'.repeat(500)}${PASSWORD}${'.'.repeat(7993)}`,
  };
  const world = await act([read('line'), read('line', { column: 2001 }), bash('cat long')], withEnv(files));
  expect(world.texts.map((text) => text.split('[secret:DB_PASSWORD:part]').length - 1)).toEqual([1, 1, 2]);
  await expectNowhere(world, PASSWORD.slice(0, 9), PASSWORD.slice(9));
});

test('git shows neither the present value nor an earlier one', async () => {
  const [oldest, older, deleted] = ['oldest-made-up-1', 'older-made-up-2', 'deleted-made-up-3'];
  const calls = ['git diff --word-diff -U0 -- ":!gone"', 'git log -p | grep DB_', 'git diff', 'git log -p'];
  const world = await act(
    calls.map((command) => bash(command)),
    withEnv(
      { '.env': `DB_PASSWORD=${oldest}\n`, 'gone/.env': `OTHER_KEY=${deleted}\n` },
      {
        mode: 'ask',
        before(scratch) {
          scratch.commitAll();
          scratch.write({ '.env': `DB_PASSWORD=${older}\n` });
          scratch.git('rm', '-q', 'gone/.env');
          scratch.git('commit', '-am', 'Rotate');
          scratch.write({ '.env': ENV });
        },
      },
    ),
  );
  expect(world.texts[2]).toContain(`-DB_PASSWORD=${MASK}\n+DEBUG=true\n+PORT=3000\n+DB_PASSWORD=${MASK}\n`);
  expect(world.texts[3]).toContain('-OTHER_KEY=[secret:OTHER_KEY]');
  await expectNowhere(world, PASSWORD, TOKEN, oldest, older, deleted);
});

test('a secret is masked from the command that makes it, and after its file has gone', async () => {
  const make =
    'mkdir -p a/b; v=$(echo 7Hq2 9Lx4 1Zr8 | tr -d " "); f=a/b/.en; echo "KEY=$v" > ${f}v; echo "$v" | tee copy';
  const world = await act([bash(make), bash('rm -r a; cat copy')], { config: NO_SANDBOX });
  expect(world.texts.map((text) => text.split('\n')[0])).toEqual(['[secret:KEY]', '[secret:KEY]']);
});

test('a private key, and the secrets of the repository above the folder, are masked', async () => {
  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const files = { 'tls/server.key': key, '../.git/HEAD': '', '../.env': ENV, copy: `${key.toString()}${PASSWORD}` };
  const world = await act([read('copy')], { files });
  expect(world.texts[0]).toContain('2\t[secret:server.key.2]\n');
  await expectNowhere(world, PASSWORD, ...key.toString().split('\n').slice(1, -2));
});

test("the user's task and an agent's prompt are masked too", async () => {
  const world = await cast({}, withEnv({}, { agents: { root: { prompt: `Use ${TOKEN}.` } } }));
  await world.run.settled();
  await world.run.send({ type: 'message', agent: 'a0', text: `Login with ${PASSWORD} fails.` });
  await expect.poll(() => world.server.turns.at(-1)?.news).toContain(`Login with ${MASK} fails.`);
  await expectNowhere(world, PASSWORD, TOKEN);
});

test('an allowed read shows what it read to that agent, and to no other', async () => {
  const world = await cast(
    {
      root: [delegate('reader', { agent: 'reader' }), call('Wait'), bash('cat config.js')],
      reader: [read('.env', { offset: 3, limit: 1 }), bash('cat copy'), `It is ${PASSWORD}.`],
    },
    withEnv({ copy: ENV, 'config.js': CONFIG }, { agents: { reader: {} }, budget: 1, mode: 'ask' }),
  );
  await world.answer({ kind: 'once' });
  await world.run.settled();
  const [first, second] = world.results('reader').map(({ text }) => text);
  expect(first).toContain(`DB_PASSWORD=${PASSWORD}`);
  expect(second).toContain(`DB_PASSWORD=${PASSWORD}\nAPI_TOKEN="[secret:API_TOKEN]"`);
  const sentToRoot = JSON.stringify(world.server.turnsOf('root').map(({ body }) => body));
  expect(sentToRoot).toContain(`It is ${MASK}.`);
  expect(sentToRoot).not.toContain(PASSWORD);
  await world.run.close();
  expect(exportRun(world.host, world.run.id)).not.toContain(PASSWORD);
});

test('approving a command is not allowing a read', async () => {
  const world = await cast({ root: [bash('grep -rn DB_PASSWORD .')] }, withEnv({}, { mode: 'ask' }));
  await world.answer({ kind: 'once' });
  await world.run.settled();
  expect(world.results('root')[0].text).toContain(MASK);
  await expectNowhere(world, PASSWORD);
});

test('a mask that is written back to its file leaves the value there', async () => {
  const patch = `*** Begin Patch\n*** Update File: b.js\n@@\n-export const password = '${MASK}';\n+export const pw = '${MASK}';\n*** End Patch`;
  const calls = [
    [read('a.js'), read('b.js'), read('c.js')],
    write('a.js', `// New\n${CONFIG.replace(PASSWORD, MASK)}`),
    call('apply_patch', { input: patch }),
    edit('c.js', `'${MASK}'`, 'process.env.DB_PASSWORD'),
  ];
  const world = await act(calls, withEnv({ 'a.js': CONFIG, 'b.js': CONFIG, 'c.js': CONFIG }));
  expect(['a.js', 'b.js', 'c.js'].map(world.read)).toEqual([
    `// New\n${CONFIG}`,
    CONFIG.replace('password', 'pw'),
    CONFIG.replace(`'${PASSWORD}'`, 'process.env.DB_PASSWORD'),
  ]);
  await expectNowhere(world, PASSWORD);
});

test('neither a mask nor its value reaches another file', async () => {
  const calls = [
    write('new.js', `'${MASK}'`),
    bash(`echo 'password = ${MASK}' > config.js`),
    read('both'),
    write('both', `${MASK}\n${MASK}\n`),
    write('docs.md', 'A mask looks like [secret:NAME].'),
  ];
  const files = {
    'config.js': CONFIG,
    '.env.local': 'DB_PASSWORD=another-made-up',
    both: `${PASSWORD} another-made-up`,
  };
  const world = await act(calls, withEnv(files));
  expect(world.results.map(({ isError }) => isError ?? false)).toEqual([true, true, false, true, false]);
  expect(world.exists('new.js')).toBe(false);
  expect(['config.js', 'both'].map(world.read)).toEqual([CONFIG, files.both]);
});

test('a mask from before a resume is not written, though its value is no longer known', async () => {
  const world = await cast(
    { root: [read('config.js'), 'Read.', write('config.js', CONFIG.replace(PASSWORD, MASK))] },
    withEnv({ 'config.js': CONFIG }, { mode: 'auto' }),
  );
  await world.run.settled();
  await world.run.close();
  world.write({ '.env': '' });
  const again = await world.open({ resume: world.run.id });
  await again.run.send({ type: 'message', agent: 'a0', text: 'Go on.' });
  await expect.poll(() => again.results('root')).toMatchObject([{ isError: true }]);
  expect(world.read('config.js')).toBe(CONFIG);
});

test('the usual other names of an env file count, and templates do not', async () => {
  const names = ['.dev.vars', '.dev.vars.staging', '.env-local', '.env_prod', '.env~', 'prod.env.bak', '.env-example'];
  const files = Object.fromEntries(names.map((name, index) => [name, `API_TOKEN=made-up-${index}\n`]));
  const { texts } = await act([bash('grep -rh API_TOKEN .')], { files, config: NO_SANDBOX });
  expect(texts[0]?.match(/made-up-\d/g)).toEqual(['made-up-6']);
});

test('a value is masked in any encoding, and a UTF-16 file is written back with it', async () => {
  const wide = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
  const calls = [read('l.txt'), bash('cat l.txt'), read('ru.txt'), read('u.txt')];
  const world = await act([...calls, write('u.txt', 'x=[secret:API_TOKEN]\ny=2\n')], {
    config: NO_SANDBOX,
    files: {
      '.editorconfig': '[l.txt]\ncharset=latin1\n[ru.env]\ncharset=windows-1251\n',
      'ru.txt': 'абв-made-up',
    },
    before({ path }) {
      writeFileSync(path('.env'), `DB_PASSWORD=gehéimwort99\nAPI_TOKEN=${TOKEN}\n`, 'latin1');
      writeFileSync(path('ru.env'), 'SECRET=\xe0\xe1\xe2-made-up\n', 'latin1');
      writeFileSync(path('l.txt'), 'pw=gehéimwort99\n', 'latin1');
      writeFileSync(path('u.txt'), wide(`x=${TOKEN}\ny=1\n`));
    },
  });
  expect(readFileSync(world.path('u.txt'))).toEqual(wide(`x=${TOKEN}\ny=2\n`));
  await expectNowhere(world, 'imwort99', 'абв', TOKEN);
});

test('a secret that a resumed journal holds is not sent again', async () => {
  const world = await cast(
    { root: [read('config.js'), write('copy.js', CONFIG), 'Read.', 'Done.'] },
    { config: NO_SANDBOX, files: { 'config.js': CONFIG }, mode: 'auto' },
  );
  await world.run.settled();
  await world.run.close();
  world.write({ '.env': ENV });
  const again = await world.open({ resume: world.run.id });
  await again.run.send({ type: 'message', agent: 'a0', text: 'Go on.' });
  await expect.poll(() => world.server.turns.length).toBe(4);
  const sent = JSON.stringify(world.server.turns[3].body);
  expect([sent.includes(PASSWORD), sent.includes(MASK)]).toEqual([false, true]);
});
