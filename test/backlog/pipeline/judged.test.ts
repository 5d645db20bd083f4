import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { submit, write } from '../support/team';
import { once, userOf } from '../support/user';
import { backlogWorld, CLEAN, pipelineWorld, type Setting } from '../support/world';

const AGAIN = 'revised, qa pass, review pass';
const agrees = { choose: async ({ options }) => options[0] };

/** A world with the feature T-1, in which the user acts once: during that stage, or during its check. */
async function meddling(
  moment: string,
  act: (world, user: ReturnType<typeof userOf>) => unknown,
  setting: Setting = {},
) {
  const meddle = once(() => act(world, userOf(world)));
  // The check also runs before the night starts.
  const isDue = (role: string) => role === moment && world.stages().length > 0;
  const world = await pipelineWorld(async ({ role, request }) => {
    await meddle(isDue(role));
    return request.command === 'exit 1' ? submit('fail', '') : undefined;
  }, setting);
  return { ...world, id: await world.add('One'), user: userOf(world) };
}

describe('the text that is merged is the text that was judged', () => {
  test('criteria that are edited during review are judged anew, over the earlier results', async () => {
    const world = await meddling('review', (_, user) => user.edit('T-1', 'The body of One.', 'It must be blue.'));
    await world.autopilot();
    expect(await world.story('T-1')).toBe(`done: ${CLEAN}, ${AGAIN}, merged`);
    for (const { task } of world.stages().slice(-2)) expect(task).toMatch(/It must be blue[^]*the ticket holds/);
  });

  test('a comment during QA costs no review of the old text', async () => {
    const world = await meddling('qa', (_, user) => user.comment('T-1', 'Blue, please.'));
    await world.autopilot();
    expect(await world.story('T-1')).toBe(`done: ${CLEAN.replace(', review pass', '')}, ${AGAIN}, merged`);
  });

  test("an edit to a chain's finished ticket sends its QA and review back", async () => {
    const edit = once(() => userOf(world).edit('T-1', 'The body of Build.', 'It must be blue.'));
    const world = await pipelineWorld(({ role }) => edit(role === 'review'));
    await world.add('Ship', 'role:gate', await world.add('Build', 'role:implementation'));
    await world.autopilot();
    const judges = world.stages().slice(1);
    expect(judges.map(({ role, task }) => `${role} ${task.includes('blue')}`)).toEqual([
      'qa false',
      'review false',
      'qa true',
      'review true',
    ]);
    expect(await world.story('T-2')).toBe('done: revised, merged');
  });

  test('a ticket that gains an open blocker during the check waits for it', async () => {
    const world = await meddling('check', async ({ add, tracker }) => {
      const blocker = await add('Ask the lawyers', []);
      await tracker.setState(blocker, 'doing');
      await tracker.addBlocker('T-1', blocker);
    });
    await world.autopilot();
    expect([await world.story('T-1'), world.merged()]).toEqual([`doing: ${CLEAN}`, ['README.md']]);
  });

  test('a ticket whose blocker was dropped is held until the blocker is removed', async () => {
    const world = await pipelineWorld();
    const id = await world.add('Roof', 'role:product', await world.add('Walls'));
    await world.tracker.archive('T-1');
    await world.autopilot();
    expect(await world.lastComment(id)).toContain('It builds on T-1, which was dropped and not done.');
    expect(world.stages()).toEqual([]);
    userOf(world).edit(id, /blocked_by:.*/, 'blocked_by: []');
    await world.autopilot();
    expect(await world.story(id)).toBe('done: blocked, resumed, product pass');
  });

  test('a ticket that the user closes during a stage stays closed', async () => {
    const world = await pipelineWorld(async ({ role }) => {
      if (role === 'check') return undefined;
      await world.tracker.setState('T-1', 'done');
      return submit('blocked', 'No key.');
    });
    await world.add('One');
    await world.autopilot();
    expect(await world.story('T-1')).toBe('done: product blocked');
  });

  test('a ticket that the first release left half built, with no record, keeps its branch', async () => {
    const world = await pipelineWorld();
    const id = await world.add('One', 'role:implementation');
    await world.tracker.setState(id, 'doing');
    const half = world.git(
      'commit-tree',
      'main^{tree}',
      '-p',
      'main',
      '-m',
      'One\n\nTicket: T-1\nStage: implementation',
    );
    world.git('branch', 'swarm/T-1', half);
    await world.autopilot();
    expect(world.git('rev-parse', 'swarm/T-1^')).toBe(half);
  });

  test.each([false, true])("a new ticket does not inherit a deleted one's branch (remote: %s)", async (remote) => {
    let file = 'old.txt';
    const world = await pipelineWorld(() => [write(file, ''), submit('pass', 'Done.')], { remote });
    await world.add('One', 'role:implementation');
    const fresh = world.read('.swarm/backlog/T-1.md');
    await world.autopilot();
    const old = world.shared('rev-parse', 'swarm/T-1');
    rmSync(world.path('.swarm/backlog/T-1.md'));
    world.write({ '.swarm/backlog/T-1.md': fresh });
    file = 'new.txt';
    await world.autopilot();
    expect(world.shared('ls-tree', '--name-only', 'swarm/T-1')).toBe('README.md\nnew.txt');
    expect(world.shared('rev-parse', `swarm/T-1-abandoned-${old.slice(0, 7)}`)).toBe(old);
  });
});

describe('the tree that is merged is the tree that was judged', () => {
  test('what reaches develop during review is judged with the work', async () => {
    const world = await meddling('review', (_, user) => user.commit('develop', 'mine.txt'));
    await world.autopilot();
    expect(await world.story('T-1')).toBe(`done: ${CLEAN}, ${AGAIN}, merged`);
    expect(world.merged()).toEqual(['README.md', 'mine.txt', 'one.txt']);
  });

  test('tickets that are built side by side are each judged once', async () => {
    const world = await pipelineWorld();
    await world.add('One');
    await world.add('Ship', 'role:gate', await world.add('Two', 'role:implementation'));
    await world.add('Three');
    await world.autopilot();
    expect(world.merged()).toEqual(['README.md', 'one.txt', 'three.txt', 'two.txt']);
    expect(world.stages().filter(({ role }) => role === 'qa' || role === 'review')).toHaveLength(6);
  });

  test.each([false, true])('a commit that was reset off develop stays off (remote: %s)', async (remote) => {
    const push = (world) => remote && world.git('push', '-qf', 'origin', 'develop');
    const world = await meddling('qa', (world) => (world.git('branch', '-f', 'develop', 'main'), push(world)), {
      remote,
    });
    const mistake = world.user.commit('develop', 'mistake.txt');
    push(world);
    await world.autopilot();
    expect(world.merged()).toEqual(['README.md', 'one.txt']);
    expect(world.shared('rev-list', 'develop', 'swarm/T-1')).not.toContain(mistake);
  });

  test("it also stays off when the user had merged it into the ticket's branch", async () => {
    const world = await meddling('review', ({ git }, user) => {
      const mistake = user.commit('develop', 'mistake.txt');
      const tree = git('merge-tree', '--write-tree', 'swarm/T-1', mistake);
      git('branch', '-f', 'swarm/T-1', git('commit-tree', tree, '-p', 'swarm/T-1', '-p', mistake, '-m', 'Update'));
      git('branch', '-f', 'develop', 'main');
    });
    await world.autopilot();
    expect(world.merged()).toEqual(['README.md', 'one.txt']);
  });

  test('and when a build that changed nothing had left the branch on it', async () => {
    let isStuck = true;
    const world = await backlogWorld(() => (isStuck ? submit('blocked', 'No key.') : undefined));
    userOf(world).commit('develop', 'mistake.txt');
    await world.add('One', 'role:implementation');
    await world.autopilot();
    world.git('branch', '-f', 'develop', 'main');
    isStuck = false;
    await world.run('T-1');
    expect(world.git('ls-tree', '--name-only', 'swarm/T-1')).toBe('README.md\none.txt');
  });

  test.each([
    ['reset away', ['branch', '-f', 'develop', 'main'], /^blocked/],
    ['only rebased', ['rebase', '--force-rebase', 'main', 'develop'], /^done/],
  ])("a ticket whose blocker's merge was %s is merged only if that work is there", async (_, command, ending) => {
    const rewrite = once(() => (world.git(...command), world.git('switch', 'main')));
    const world = await pipelineWorld(({ role, title }) => rewrite(role === 'review' && title === 'Roof'));
    const roof = await world.add('Roof', 'role:feature', await world.add('Walls'));
    await world.autopilot();
    expect(await world.story(roof)).toMatch(ending);
    expect(world.merged().includes('roof.txt')).toBe(world.merged().includes('walls.txt'));
  });

  test.each([
    ['on the remote', ({ shared }) => shared('branch', '-f', 'swarm/T-1', 'swarm/T-1^'), ['README.md', 'one.txt']],
    ['here', ({ git }) => git('branch', '-f', 'swarm/T-1', 'swarm/T-1^'), ['README.md']],
  ])("a commit that was taken off the ticket's branch %s is not merged", async (_, takeOff, files) => {
    const [add, remove] = [
      once(() => (userOf(world).commit('swarm/T-1', 'unwanted.txt'), world.git('push', '-q', 'origin', 'swarm/T-1'))),
      once(() => takeOff(world)),
    ];
    const world = await pipelineWorld(async ({ role }) => (await add(role === 'qa'), remove(role === 'review')), {
      remote: true,
    });
    await world.add('One');
    await world.autopilot();
    expect(world.merged()).toEqual(files);
  });

  test('a pull request that was closed during review blocks its ticket, until the user takes that up', async () => {
    const world = await meddling('review', ({ service }) => (service.pulls[0].state = 'closed'), { kind: 'github' });
    await world.autopilot();
    expect(await world.lastComment(world.id)).toContain('was closed, so Swarm did not merge it');
    expect([world.service.pulls.length, world.merged()]).toEqual([1, ['README.md']]);
    await world.run(world.id, agrees);
    expect([world.service.pulls.length, world.merged()]).toEqual([2, ['README.md', 'one.txt']]);
  });

  test('nothing is merged into a branch that is being rebased', async () => {
    const world = await meddling('review', ({ git }) => {
      expect(() => git('rebase', '--exec', 'false', 'main', 'develop')).toThrow();
    });
    const mine = world.user.commit('develop', 'mine.txt');
    await world.autopilot();
    expect(await world.lastComment('T-1')).toContain('develop is in the middle of a rebase');
    await expect(world.run('T-1', agrees)).rejects.toThrow('in the middle of a rebase');
    world.git('rebase', '--abort');
    expect(world.git('rev-parse', 'develop')).toBe(mine);
    await world.run('T-1', agrees);
    expect(world.merged()).toEqual(['README.md', 'mine.txt', 'one.txt']);
  });

  test('a commit that the user adds while the merge question waits is judged, asked about and merged', async () => {
    const world = await pipelineWorld();
    const id = await world.add('One');
    let questions = 0;
    const choose = async () => (++questions === 1 && userOf(world).commit(`swarm/${id}`, 'mine.txt'), 'Merge');
    await world.run(id, { choose });
    expect([await world.story(id), questions]).toEqual([`done: ${CLEAN}, ${AGAIN}, merged`, 2]);
    expect(world.merged()).toEqual(['README.md', 'mine.txt', 'one.txt']);
  });

  test('a branch that the user has reset to develop is not called delivered', async () => {
    const world = await meddling('review', ({ git }) => git('branch', '-f', 'swarm/T-1', 'develop'));
    expect(await world.autopilot()).toMatchObject({ summary: expect.stringContaining('Delivered: nothing') });
    expect(await world.lastComment('T-1')).toContain('swarm/T-1 adds nothing to develop');
  });

  test('a base that never stands still blocks the ticket, and spends no more', async () => {
    let commits = 0;
    const world = await pipelineWorld(
      ({ role }) => void (role === 'qa' && userOf(world).commit('develop', `${++commits}.txt`)),
    );
    await world.add('One');
    await world.autopilot();
    expect(await world.lastComment('T-1')).toContain('started over 5 times');
    expect(commits).toBe(6);
  });
});

describe("the merge is under today's configuration", () => {
  test('a check that is changed while the old one runs is the one that counts', async () => {
    const world = await meddling('check', (_, user) => user.configure({ check: 'exit 1' }));
    await world.autopilot();
    expect(await world.story('T-1')).toMatch(/review pass, gate fail/);
    expect(world.merged()).toEqual(['README.md']);
  });

  test("the user's own check does not stand in for a project's that is not accepted", async () => {
    const world = await meddling('review', (world) =>
      world.write({ '.swarm/config.yaml': 'backlog: { check: exit 1 }' }),
    );
    const cause = "This folder's backlog.check must be accepted";
    expect(await world.autopilot()).toMatchObject({ why: 'failed', summary: expect.stringContaining(cause) });
    await expect(world.autopilot()).rejects.toThrow(cause);
    expect(world.merged()).toEqual(['README.md']);
  });

  test('a cap that is lowered during the night holds', async () => {
    const world = await meddling('qa', (_, user) => user.configure({ max_tickets: 1 }), { backlog: { parallel: 1 } });
    await world.add('Two');
    expect(await world.autopilot()).toMatchObject({ why: 'cap', summary: expect.stringContaining('Delivered: T-1.') });
  });

  test('a set-up that fails on develop too ends the night after one fix', async () => {
    const world = await backlogWorld(undefined, {
      backlog: { parallel: 1 },
      config: { worktree: { setup: 'exit 1' } },
    });
    await world.add('One');
    await world.add('Two');
    const cause = 'worktree.setup fails on develop itself';
    expect(await world.autopilot()).toMatchObject({ why: 'failed', summary: expect.stringContaining(cause) });
    expect([await world.story('T-1'), await world.story('T-2')]).toEqual([
      `doing: ${CLEAN}, gate fail, fix pass, qa pass, review pass`,
      'todo: ',
    ]);
  });

  test.each([
    [{ check: undefined }, 'No check command is set'],
    [{ branch: 'next' }, 'backlog.branch has changed'],
    [{ parallel: 'many' }, 'The configuration cannot be used'],
  ])('%j ends the night, and blames no ticket', async (change, cause) => {
    const world = await meddling('review', (_, user) => user.configure(change));
    expect(await world.autopilot()).toMatchObject({ why: 'failed', summary: expect.stringContaining(cause) });
    expect([await world.story('T-1'), world.merged()]).toEqual([`doing: ${CLEAN}`, ['README.md']]);
  });
});
