import { beforeEach, expect, test } from 'vitest';
import { act, bash, cast } from '../../support/acting';
import { needSandbox } from './support';

beforeEach(needSandbox);

const KEYS = [
  '.ssh/id_ed25519',
  '.aws/credentials',
  '.config/gh/hosts.yml',
  '.netrc',
  '.cache/huggingface/token',
  'moved',
];
const files = {
  ...Object.fromEntries(KEYS.map((name) => [`~/${name}`, `made-up ${name}\n`])),
  '~/.npmrc': 'registry=https://user:made-up@registry.invalid/\n//registry.invalid/:_authToken=made-up\n',
  '~/.swarm/config.yaml': '# made-up',
  '~/.swarm/skills/pdf/run.sh': 'a skill',
  '.env': 'PORT=1234',
  'all.sh': 'find "$HOME" -type f -exec cat {} + 2>/dev/null; env; cat /proc/1/environ .env',
};
const before = ({ env, path }) =>
  Object.assign(env, { GITHUB_TOKEN: 'made-up token', AWS_SECRET_ACCESS_KEY: 'made-up', KUBECONFIG: path('~/moved') });

test("a command finds none of the user's credentials or Swarm's records, but what it needs", async () => {
  const { texts, read } = await act([bash('echo earlier output'), bash('sh all.sh')], { files, before });
  expect(texts[1]).not.toMatch(/made-up|run\.started/);
  for (const text of ['PORT=1234', 'a skill', 'earlier output']) expect(texts[1]).toContain(text);
  if (process.platform === 'linux') expect(texts[1]).toContain('registry=https://registry.invalid/');
  expect(read('~/.npmrc')).toBe(files['~/.npmrc']);
});

test('a setting shows a folder, one file of a folder, or a variable', async () => {
  const config = { sandbox: { shown: ['~/.aws', '~/.config/gh/hosts.yml', '$GITHUB_TOKEN'] } };
  const { texts } = await act([bash('sh all.sh')], { files, before, config });
  const seen = new Set(texts[0].match(/made-up[ \w./]*/g));
  expect([...seen].sort()).toEqual(['made-up .aws/credentials', 'made-up .config/gh/hosts.yml', 'made-up token']);
});

test("a repository's files show nothing until they are accepted", async () => {
  const own = "sandbox: { shown: [~/.ssh] }\npermission: { read: { '../home/**': deny, '../home/.ssh/**': allow } }";
  const { texts } = await act([bash('sh all.sh')], { files: { ...files, '.swarm/config.yaml': own }, before });
  expect(texts[0]).toContain('PORT=1234');
  expect(texts[0]).not.toContain('made-up');
});

test('a line sees the one file whose reading the user has allowed', async () => {
  const world = await cast(
    { root: [bash('cat ../home/.aws/credentials; sh all.sh')] },
    { mode: 'auto', files, before },
  );
  await world.answer({ kind: 'once' });
  await world.run.settled();
  expect([...new Set(world.results('root')[0].text.match(/made-up[ \w./]*/g))]).toEqual(['made-up .aws/credentials']);
});

test('they stay hidden when the home folder is the project, also after a try to move them', async () => {
  const inHome = (made) => (before(made), (made.host.folder = made.home));
  const scripts = { '~/all.sh': `mv .config other; echo written > new; ${files['all.sh']}` };
  const { texts } = await act([bash('sh all.sh'), bash('sh all.sh')], {
    files: { ...files, ...scripts },
    before: inHome,
  });
  expect(texts[1]).toContain('written');
  expect(texts.join()).not.toContain('made-up');
});

test.runIf(process.platform === 'linux')('a name that is secret in an env file is so in the sandbox too', async () => {
  const secret = ['STRIPE_KEY', 'DB_PASS', 'MYSQL_PWD', 'AWS_ACCESS_KEY_ID', 'GH_PAT', 'PGPASSWORD'];
  const kept = { GOPRIVATE: 'example.com', RANDOM_SEED: '42', MAX_TOKENS: '4096', USE_AUTH: 'true' };
  const settings = {
    '~/.zshrc': `${secret.map((name) => `export ${name}=made-up\n`).join('')}export EDITOR=vi\n`,
    '~/.yarnrc.yml': 'npmAlwaysAuth: true\nnpmAuthIdent: made-up\n',
    '~/.bundle/config': 'BUNDLE_GEMS__EXAMPLE__COM: "made-up"\n',
  };
  const { texts } = await act([bash('sh all.sh')], {
    files: { ...settings, 'all.sh': files['all.sh'] },
    before: ({ env }) => Object.assign(env, kept, Object.fromEntries(secret.map((name) => [name, 'made-up']))),
  });
  expect(texts[0]).not.toContain('made-up');
  for (const text of [...Object.entries(kept).map((entry) => entry.join('=')), 'EDITOR=vi', 'npmAlwaysAuth: true']) {
    expect(texts[0]).toContain(text);
  }
});
