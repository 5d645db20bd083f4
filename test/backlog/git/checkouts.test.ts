import { expect, test } from 'vitest';
import { bash, submit, write, type Play } from '../support/team';
import { backlogWorld, type Setting } from '../support/world';

const pass = submit('pass', 'Done.');
type World = Awaited<ReturnType<typeof backlogWorld>>;

/** A chain whose developer runs this line. */
async function chain(line: string, setting: Setting) {
  const world = await backlogWorld(({ role }) => (role === 'implementation' ? [bash(line), pass] : undefined), setting);
  await world.add('Ship', 'role:gate', await world.add('One', 'role:implementation'));
  return world;
}

function commitToDevelop(world: World, ...names: string[]) {
  world.git('add', ...names);
  world.git('commit', '-m', 'More');
  world.git('branch', '-f', 'develop');
}

test("a check cannot reach the user's packages, and a checkout in the project is cleaned up", async () => {
  const world = await chain('echo 1 > a.txt', {
    files: { '.gitignore': 'node_modules/\n', 'node_modules/only-here/index.js': '' },
    backlog: { check: `! node -e "require('only-here')"` },
  });
  world.git('worktree', 'add', '--detach', '.swarm/worktrees/backlog/old');
  await world.autopilot();
  expect(world.merged()).toContain('a.txt');
  expect([world.exists('.swarm/worktrees/backlog'), world.git('worktree', 'list').includes('\n')]).toEqual([
    false,
    false,
  ]);
});

test.each(['whole', 'partial'])('tickets work in a sparse checkout of a %s clone', async (kind) => {
  const world = await chain('echo 2 > app/a.txt; mkdir new; echo 1 > new/c.txt', {
    files: { 'app/a.txt': '1\n', 'other/b.txt': '1\n' },
    backlog: { check: `test -f new/c.txt && test ${kind === 'whole' ? '' : '!'} -f other/b.txt` },
  });
  world.git('sparse-checkout', 'set', 'app', '.swarm');
  if (kind === 'partial') world.git('config', 'remote.far.promisor', 'true');
  await world.autopilot();
  expect(world.merged()).toEqual(['README.md', 'app/a.txt', 'new/c.txt', 'other/b.txt']);
  expect(world.exists('other')).toBe(false);
});

test('a filter that finds its key through the git folder, as git-crypt does, works', async () => {
  const world = await chain('echo more >> a.secret; echo new > b.secret', { backlog: { check: 'grep more a.secret' } });
  const filter = 'test -f "$(git rev-parse --git-dir)/git-crypt/keys/default" && tr a-z n-za-m';
  for (const [key, value] of Object.entries({ clean: filter, smudge: filter, required: 'true' }))
    world.git('config', `filter.git-crypt.${key}`, value);
  world.write({
    '.git/git-crypt/keys/default': '',
    '.gitattributes': '*.secret filter=git-crypt\n',
    'a.secret': 'abc\n',
  });
  commitToDevelop(world, '.gitattributes', 'a.secret');
  await world.autopilot();
  expect(['a', 'b'].map((name) => world.shared('show', `develop:${name}.secret`))).toEqual(['nop\nzber', 'arj']);
  expect(world.exists('.git/git-crypt/keys/default')).toBe(true);
});

test('a file is not committed in the clear after its filter was taken out of .gitattributes', async () => {
  const world = await chain('echo > .gitattributes; echo more >> a.secret', {
    files: { '.gitattributes': '*.secret filter=git-crypt\n', 'a.secret': 'abc\n' },
  });
  await world.run('T-1');
  expect(world.git('diff', '--name-only', 'develop', 'swarm/T-1')).toBe('.gitattributes');
  expect(await world.lastComment('T-1')).toContain('no longer encrypt them: a.secret');
});

test.each(['has it', 'is without it'])(
  "a submodule is filled where the user's branch %s, and an edit inside it is not lost in silence",
  async (kind) => {
    const world = await chain('cp vendor/dep/v.txt a.txt; echo 2 > vendor/dep/new.txt', {
      files: { '../dep/v.txt': 'one\n' },
      backlog: { check: 'test -f vendor/dep/v.txt' },
    });
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) world.git('-C', '../dep', ...args);
    world.git('-c', 'protocol.file.allow=always', 'submodule', 'add', world.path('../dep'), 'vendor/dep');
    commitToDevelop(world, '.gitmodules');
    const start = world.git('rev-parse', 'develop');
    if (kind !== 'has it') world.git('switch', '--recurse-submodules', '--detach', 'HEAD^');
    const config = world.read('.git/config');
    await world.autopilot();
    expect(world.model.turns[1].results.at(-1)).toContain('inside a submodule: vendor/dep/new.txt');
    expect(world.shared('diff', '--name-only', start, 'develop')).toBe('a.txt');
    expect(world.shared('show', 'develop:a.txt')).toBe('one');
    expect([world.read('.git/config'), world.git('worktree', 'list').includes('\n')]).toEqual([config, false]);
  },
);

/** While the developer writes a.txt, a person commits this file on the ticket's branch. */
async function withPerson(name: string, after: (world: World) => void, remote = false) {
  let isFirst = true;
  const play: Play = ({ step }) => {
    if (!isFirst) return step === 0 ? bash('echo both > a.txt') : pass;
    isFirst = false;
    world.git('switch', `swarm/${id}`);
    world.write({ [name]: 'person\n' });
    world.git('add', name);
    world.git('commit', '-m', 'By hand');
    after(world);
    return [write('a.txt', 'agent\n'), pass];
  };
  const world = await backlogWorld(play, { remote });
  const id = await world.add('One', 'role:implementation');
  await world.run(id);
  return { ...world, id, branch: `swarm/${id}` };
}

const leave = (world: World) => void world.git('switch', 'main');
const pushOnly = (world: World) => {
  world.git('push', 'origin', 'HEAD');
  world.git('reset', '--hard', 'HEAD^');
  leave(world);
};

test.each([
  ['locally', leave, false],
  ['in a checkout that stays open', () => undefined, false],
  ['on the remote', pushOnly, true],
])('a commit that a person adds %s during a build is kept', async (_, after, remote) => {
  const world = await withPerson('b.txt', after, remote);
  expect(world.shared('ls-tree', '--name-only', world.branch)).toBe('README.md\na.txt\nb.txt');
  expect(world.shared('log', '--format=%s', world.branch)).toContain('By hand');
  expect(world.git('status', '--porcelain', '-uno')).toBe('');
});

test("where a person's commit conflicts with the build, the next build merges the two", async () => {
  const world = await withPerson('a.txt', leave);
  expect(await world.lastComment(world.id)).toMatch(/blocked.*conflicts in: a.txt/s);
  expect(world.git('show', `${world.branch}:a.txt`)).toBe('person');
  await world.run(world.id);
  expect(world.model.turns.at(-1)?.task).toContain('conflict markers: a.txt');
  expect(world.git('show', `${world.branch}:a.txt`)).toBe('both');
  expect(world.git('log', '--format=%s', world.branch)).toContain('By hand');
});

test('a commit that was pushed during a build that is then stopped is joined with its work', async () => {
  let stop: (() => void) | undefined;
  const play: Play = ({ step }) => {
    if (!stop) return pass;
    if (step === 0) return write('a.txt', 'agent\n');
    world.git('switch', `swarm/${id}`);
    world.write({ 'b.txt': 'person\n' });
    world.git('add', 'b.txt');
    world.git('commit', '-m', 'By hand');
    pushOnly(world);
    return (stop(), 'Stopped.');
  };
  const world = await backlogWorld(play, { remote: true });
  const id = await world.add('One', 'role:implementation');
  const stopped = world.during({}, (backlog) => ((stop = () => backlog.stop()), backlog.runTicket(id)));
  await expect(stopped).rejects.toThrow('stopped');
  stop = undefined;
  await world.run(id);
  expect(world.shared('ls-tree', '--name-only', `swarm/${id}`)).toBe('README.md\na.txt\nb.txt');
});

test('a stop ends a checkout that hangs in a filter', async () => {
  const world = await chain('echo 1 > a.txt', { files: { '.gitattributes': '*.bin filter=big\n', 'a.bin': 'x' } });
  // The filter leaves a mark if it is allowed to finish.
  const [started, finished] = [world.path('../started'), world.path('../finished')];
  world.git('config', 'filter.big.smudge', `touch '${started}'; sleep 15; touch '${finished}'; cat`);
  const backlog = await world.open({ autopilot: world.limits() });
  const night = backlog.runAutopilot();
  await expect.poll(() => world.exists('../started'), { timeout: 20_000 }).toBe(true);
  backlog.stop();
  expect((await night).why).toBe('stopped');
  expect([world.exists('../finished'), world.git('worktree', 'list').includes('\n')]).toEqual([false, false]);
});

test('a commit that a person adds during a build that is then stopped is joined with its work', async () => {
  let stop: () => void;
  const world = await backlogWorld(({ step }) => {
    if (step === 0) return write('a.txt', 'agent\n');
    world.git('switch', 'swarm/T-1');
    world.write({ 'b.txt': 'person\n' });
    world.git('add', 'b.txt');
    world.git('commit', '-m', 'By hand');
    leave(world);
    return (stop(), 'Stopped.');
  });
  const id = await world.add('One', 'role:implementation');
  const stopped = world.during({}, (backlog) => ((stop = () => backlog.stop()), backlog.runTicket(id)));
  await expect(stopped).rejects.toThrow('stopped');
  expect(world.git('ls-tree', '--name-only', `swarm/${id}`)).toBe('README.md\na.txt\nb.txt');
});
