import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { submit, write } from '../support/team';
import { once, userOf } from '../support/user';
import { CLEAN, pipelineWorld, type Setting } from '../support/world';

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
    await world.night();
    expect(await world.story('T-1')).toBe(`done: ${CLEAN}, ${AGAIN}, merged`);
    for (const { task } of world.stages().slice(-2)) expect(task).toMatch(/It must be blue[^]*the ticket holds/);
  });

  test('a comment during QA costs no review of the old text', async () => {
    const world = await meddling('qa', (_, user) => user.comment('T-1', 'Blue, please.'));
    await world.night();
    expect(await world.story('T-1')).toBe(`done: ${CLEAN.replace(', review pass', '')}, ${AGAIN}, merged`);
  });

  test("an edit to a chain's finished ticket sends its QA and review back", async () => {
    const edit = once(() => userOf(world).edit('T-1', 'The body of Build.', 'It must be blue.'));
    const world = await pipelineWorld(({ role }) => edit(role === 'review'));
    await world.add('Ship', 'role:gate', await world.add('Build', 'role:implementation'));
    await world.night();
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
    await world.night();
    expect([await world.story('T-1'), world.merged()]).toEqual([`doing: ${CLEAN}`, ['README.md']]);
  });

  test('a ticket whose blocker was dropped is held until the blocker is removed', async () => {
    const world = await pipelineWorld();
    const id = await world.add('Roof', 'role:product', await world.add('Walls'));
    await world.tracker.archive('T-1');
    await world.night();
    expect(await world.lastComment(id)).toContain('It builds on T-1, which was dropped and not done.');
    expect(world.stages()).toEqual([]);
    userOf(world).edit(id, /blocked_by:.*/, 'blocked_by: []');
    await world.night();
    expect(await world.story(id)).toBe('done: blocked, resumed, product pass');
  });

  test('a ticket that the user closes during a stage stays closed', async () => {
    const world = await pipelineWorld(async ({ role }) => {
      if (role === 'check') return undefined;
      await world.tracker.setState('T-1', 'done');
      return submit('blocked', 'No key.');
    });
    await world.add('One');
    await world.night();
    expect(await world.story('T-1')).toBe('done: product blocked');
  });

  test.each([false, true])("a new ticket does not inherit a deleted one's branch (remote: %s)", async (remote) => {
    let file = 'old.txt';
    const world = await pipelineWorld(() => [write(file, ''), submit('pass', 'Done.')], { remote });
    await world.add('One', 'role:implementation');
    const fresh = world.read('.swarm/backlog/T-1.md');
    await world.night();
    const old = world.shared('rev-parse', 'swarm/T-1');
    rmSync(world.path('.swarm/backlog/T-1.md'));
    world.write({ '.swarm/backlog/T-1.md': fresh });
    file = 'new.txt';
    await world.night();
    expect(world.shared('ls-tree', '--name-only', 'swarm/T-1')).toBe('README.md\nnew.txt');
    expect(world.shared('rev-parse', `swarm/T-1-abandoned-${old.slice(0, 7)}`)).toBe(old);
  });
});

describe('the tree that is merged is the tree that was judged', () => {
  test('what reaches develop during review is judged with the work', async () => {
    const world = await meddling('review', (_, user) => user.commit('develop', 'mine.txt'));
    await world.night();
    expect(await world.story('T-1')).toBe(`done: ${CLEAN}, ${AGAIN}, merged`);
    expect(world.merged()).toEqual(['README.md', 'mine.txt', 'one.txt']);
  });

  test('tickets that are built side by side are each judged once', async () => {
    const world = await pipelineWorld();
    await world.add('One');
    await world.add('Ship', 'role:gate', await world.add('Two', 'role:implementation'));
    await world.add('Three');
    await world.night();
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
    await world.night();
    expect(world.merged()).toEqual(['README.md', 'one.txt']);
    expect(world.shared('rev-list', 'develop', 'swarm/T-1')).not.toContain(mistake);
  });

  test('nothing is merged into a branch that is being rebased', async () => {
    const world = await meddling('review', ({ git }) => {
      expect(() => git('rebase', '--exec', 'false', 'main', 'develop')).toThrow();
    });
    const mine = world.user.commit('develop', 'mine.txt');
    await world.night();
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
    expect(await world.night()).toMatchObject({ summary: expect.stringContaining('Delivered: nothing') });
    expect(await world.lastComment('T-1')).toContain('swarm/T-1 adds nothing to develop');
  });

  test('a base that never stands still blocks the ticket, and spends no more', async () => {
    let commits = 0;
    const world = await pipelineWorld(
      ({ role }) => void (role === 'qa' && userOf(world).commit('develop', `${++commits}.txt`)),
    );
    await world.add('One');
    await world.night();
    expect(await world.lastComment('T-1')).toContain('started over 5 times');
    expect(commits).toBe(6);
  });
});

describe("the merge is under today's configuration", () => {
  test('a check that is changed while the old one runs is the one that counts', async () => {
    const world = await meddling('check', (_, user) => user.configure({ check: 'exit 1' }));
    await world.night();
    expect(await world.story('T-1')).toMatch(/review pass, gate fail/);
    expect(world.merged()).toEqual(['README.md']);
  });

  test.each([
    [{ check: undefined }, 'backlog.check has been removed'],
    [{ branch: 'next' }, 'backlog.branch has changed'],
    [{ parallel: 'many' }, 'The configuration cannot be used'],
  ])('%j ends the night, and blames no ticket', async (change, cause) => {
    const world = await meddling('review', (_, user) => user.configure(change));
    expect(await world.night()).toMatchObject({ why: 'failed', summary: expect.stringContaining(cause) });
    expect([await world.story('T-1'), world.merged()]).toEqual([`doing: ${CLEAN}`, ['README.md']]);
  });
});
