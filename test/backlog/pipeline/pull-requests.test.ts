import { expect, test } from 'vitest';
import { nightCutOff } from '../support/cut-off';
import { startGitHub } from '../support/github-server';
import { submit, write, type Play } from '../support/team';
import { CLEAN, pipelineWorld } from '../support/world';

const requiring = (context: string) => ({
  type: 'required_status_checks',
  parameters: { required_status_checks: [{ context }] },
});

/** One ticket on GitHub, where `develop` requires the check `test`. `whileWaiting` runs once Swarm waits for that. */
async function protectedWorld(play?: Play, backlog = {}) {
  const world = await pipelineWorld(play, { kind: 'github', backlog });
  const { rules } = world.service;
  rules.protection = ['test'];
  const whileWaiting = (act: () => unknown, conclusion = 'success') => {
    let acted = false;
    rules.runs = () => [{ name: 'test', conclusion: acted ? conclusion : undefined }];
    world.service.before = async () => {
      if (acted || !world.said.some((line) => line.includes('waits for required checks'))) return;
      acted = true;
      await act();
    };
  };
  return { ...world, rules, whileWaiting, id: await world.add('One') };
}

test('a merge waits for the checks of branch protection and of rulesets, and for no other', async () => {
  const world = await protectedWorld();
  const { rules, id } = world;
  rules.ruleset = [requiring('ci/deploy')];
  let polls = 0;
  rules.statuses = () => [{ context: 'ci/deploy', state: ++polls > 2 ? 'success' : 'pending' }];
  rules.runs = () => [
    { name: 'test', conclusion: 'cancelled' },
    { name: 'test', conclusion: polls > 1 ? 'success' : undefined },
    { name: 'test', conclusion: 'failure', app: { id: 1, slug: 'another' } },
    { name: 'optional', conclusion: 'failure' },
  ];
  await world.autopilot();
  expect(await world.story(id)).toBe(`done: ${CLEAN}, merged`);
  expect(world.said).toContain(`${id} waits for required checks: test, ci/deploy`);
  expect(await world.tracker.notes()).toEqual([]);
});

test('a failed check is a rejection, with the masked end of its log', async () => {
  const world = await protectedWorld(({ role }) =>
    role === 'fix' ? [write('one.txt', 'fixed'), submit('pass', 'Fixed.')] : undefined,
  );
  const secret = 'k3Jd9sLq0Zx7Vb2Nw8Ty';
  world.write({ '.env': `DEPLOY_TOKEN=${secret}\n` });
  const lines = [
    ...Array(9000).fill('Installing'),
    `\x1b[31mExpected 2 rooms\x1b[0m with ${secret}`,
    '##[error]Process completed with exit code 1.',
    ...Array(900).fill('Cleaning up'),
  ];
  const log = lines.map((line) => `2026-01-01T10:00:00.1234567Z ${line}\r\n`).join('');
  world.rules.runs = (commit) => [
    { name: 'test', log, conclusion: world.shared('show', `${commit}:one.txt`) === 'fixed' ? 'success' : 'failure' },
  ];
  await world.autopilot();
  expect(await world.story(world.id)).toBe(`done: ${CLEAN}, gate fail, fix pass, qa pass, review pass, merged`);
  const { task } = world.stages().find(({ role }) => role === 'fix');
  expect(task).toMatch(/required check `test` failed[^]*Installing\n\W*Expected 2 rooms with/);
  const { comments } = await world.tracker.get(world.id);
  expect(task + JSON.stringify(comments)).not.toMatch(/k3Jd9sLq|Cleaning up/);
  expect(world.rules.logs.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('checks that do not end in time block the ticket by name', async () => {
  const world = await protectedWorld(undefined, { check_minutes: 0.005 });
  world.rules.protection.push('lint', 'build');
  world.rules.runs = () => [{ name: 'test' }, { name: 'build', conclusion: 'cancelled' }];
  await world.autopilot();
  expect(await world.story(world.id)).toBe(`blocked: ${CLEAN}, blocked`);
  expect(await world.lastComment(world.id)).toMatch(
    /test \(in progress\), lint \(never started\), build \(cancelled\)\..*starts no workflows/,
  );
});

test('a stop ends the wait', async () => {
  const world = await protectedWorld();
  const backlog = await world.open({ autopilot: world.limits() });
  world.whileWaiting(() => backlog.stop(), 'cancelled');
  expect(await backlog.runAutopilot()).toMatchObject({ why: 'stopped' });
  expect(await world.story(world.id)).toBe(`doing: ${CLEAN}`);
});

test.each([
  ['closed', { state: 'closed' }, 'was closed'],
  ['pointed at main', { base: 'main' }, 'now goes into main'],
])('a pull request that is %s during the wait is not merged', async (_, change, reason) => {
  const world = await protectedWorld();
  world.whileWaiting(() => Object.assign(world.service.pulls[0], change));
  await world.autopilot();
  expect(await world.story(world.id)).toBe(`blocked: ${CLEAN}, blocked`);
  expect(await world.lastComment(world.id)).toContain(reason);
  expect(world.service.requests.filter(({ method }) => method === 'PUT')).toEqual([]);
  expect(world.service.pulls).toHaveLength(1);
});

test('a ticket that is edited during the wait is judged again', async () => {
  const world = await protectedWorld();
  world.whileWaiting(() => (world.service.issues[0].body = 'Other criteria.'));
  await world.autopilot();
  expect(await world.story(world.id)).toBe(`done: ${CLEAN}, revised, qa pass, review pass, merged`);
});

test('a pull request that a person merges during the wait is delivered, though that closes its ticket', async () => {
  const world = await protectedWorld();
  const { service } = world;
  world.whileWaiting(() => {
    service.merge(service.pulls[0], { sha: world.shared('rev-parse', 'swarm/1'), merge_method: 'squash' });
    service.issues[0].state = 'closed';
  });
  await world.autopilot();
  expect(await world.story(world.id)).toBe(`done: ${CLEAN}, merged`);
  expect(world.read('.swarm/digest.md')).toContain('Delivered 1: One');
});

test('what would refuse every merge is found before any stage', async () => {
  const world = await protectedWorld();
  const { rules } = world;
  const obstacles = async () =>
    (await world.during({ autopilot: world.limits() }, (backlog) => backlog.dryRun())).obstacles
      .map(({ message }) => message)
      .join('\n');
  expect(await obstacles()).toBe('');

  rules.ruleset = [{ type: 'merge_queue' }, { type: 'required_signatures' }, { type: 'required_linear_history' }];
  expect(await obstacles()).toMatch(/merge queue[^]*signed commits[^]*merge_method to squash or rebase/);
  rules.mayBypass = true;
  expect(await obstacles()).toBe('');
  rules.mayBypass = rules.mayReadChecks = false;
  rules.ruleset = [{ type: 'pull_request', parameters: { allowed_merge_methods: ['rebase'] } }];
  rules.roles['swarm-bot'] = 'read';
  expect(await obstacles()).toMatch(/write access[^]*merge_method to rebase[^]*read checks and commit statuses/);

  Object.assign(rules, { ruleset: [], mayReadChecks: true });
  Object.assign(rules.repository, { allow_merge_commit: false, allow_rebase_merge: false });
  world.env.GITHUB_TOKEN = 'actions-token';
  const advice = 'GitHub does not allow the merge method "merge" on develop. Set backlog.merge_method to squash.';
  expect(await obstacles()).toBe(advice);
  await expect(world.run(world.id, { choose: async () => undefined })).rejects.toThrow(advice);
  expect(world.stages()).toEqual([]);
});

/** Tickets in Linear and code on GitHub, with the integration that moves an issue along with its pull request. */
async function integratedWorld(onMerge: string) {
  const world = await pipelineWorld(undefined, { kind: 'linear', remote: true });
  const github = await startGitHub({ path: world.bare, env: world.env });
  const url = `${github.url}/acme/app.git`;
  world.env.GITHUB_API_URL = github.url;
  world.git('remote', 'set-url', 'origin', url);
  world.git('config', `url.${world.bare}.insteadOf`, url);
  const id = await world.add('One');
  github.after = ({ method }) => void (method === 'POST' && world.service.edit(id, { state: 'In Review' }));
  github.hooks.onMerge = () => world.service.edit(id, { state: onMerge });
  return { ...world, github, id };
}

test('a ticket that Linear moves to In Review goes on, and one that a person has there is left alone', async () => {
  const world = await integratedWorld('In Review');
  const theirs = await world.add('Theirs');
  world.service.edit(theirs, { state: 'In Review' });
  await world.autopilot();
  expect([await world.story(world.id), await world.story(theirs)]).toEqual([`done: ${CLEAN}, merged`, 'parked: ']);
  expect(world.read('.swarm/digest.md')).toContain('Delivered ENG-1');
});

test('a merge that Linear closed the ticket for, just before a kill, is delivered once', async () => {
  const world = await integratedWorld('Done');
  expect(await nightCutOff(world, [world.github, world.service], ({ method }) => method === 'PUT')).toBe(true);
  expect(await world.story(world.id)).toBe(`done: ${CLEAN}`);
  await world.autopilot();
  await world.autopilot();
  expect(await world.story(world.id)).toBe(`done: ${CLEAN}, merged`);
  expect(world.read('.swarm/digest.md').match(/Delivered ENG-1/g)).toHaveLength(1);
  expect(await world.tracker.notes()).toEqual([]);
});

test.each(['linear', 'github'] as const)('a request that %s never answers ends with its session', async (kind) => {
  const world = await pipelineWorld(undefined, { kind });
  const backlog = await world.open();
  world.service.before = () => (void backlog.close(), new Promise(() => undefined));
  await expect(backlog['session'].store.tracker.list()).rejects.toThrow(/cannot be reached.*aborted/);
});
