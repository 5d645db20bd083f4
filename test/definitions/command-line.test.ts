import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { byAgent, call, scratchFor, setUp } from '../support/harness';
import { file } from './support';

test('swarm agents lists what loaded, with the tools that no rule wholly denies, and what did not', async () => {
  const scratch = scratchFor({
    '.claude/agents/good.md': file('description: Good\nmodel: opus\ntools: Read, Bash, WebFetch'),
    '.claude/agents/bad.md': file('description: Bad\ntools: [Read'),
    '.swarm/config.yaml': 'permission: { webfetch: deny }',
  });
  const [json, text] = await Promise.all([scratch.swarm('agents', '--json'), scratch.swarm('agents')]);
  const { agents, problems } = JSON.parse(json.stdout);
  const path = scratch.path('.claude/agents/good.md');
  expect(agents[0]).toMatchObject({
    name: 'good',
    description: 'Good',
    mode: 'all',
    model: 'strong',
    path,
    tools: ['Read', 'Bash'],
  });
  expect(problems).toMatchObject([{ path: scratch.path('.claude/agents/bad.md'), line: 3 }]);
  expect(text).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/@good[^]*error: .claude\/agents\/bad.md:3: `tools`/),
  });
});

test('a repository’s mode counts only with --trust, and the user is told', async () => {
  const script = byAgent({ root: [call('Write', { file_path: 'a.txt', content: 'x' })] });
  const world = await setUp(script, { files: { '.swarm/config.yaml': 'mode: edits' } });
  const { stderr } = await world.swarm('run', '/build write it', ...world.modelFlags);
  expect(stderr).toMatch(/config.yaml sets mode to "edits"[^]*--trust/);
  expect(world.exists('a.txt')).toBe(false);
  await world.swarm('run', '/build write it', '--trust', ...world.modelFlags);
  expect(world.exists('a.txt')).toBe(true);
});

test('an agent file that is added during a run can be delegated to', async () => {
  const world = await setUp(async (turn) => {
    if (turn.agent !== 'root' || world.server.turnsOf('late').length > 0) return 'Done.';
    if (turn.step === 0) world.write({ '.swarm/agents/late.md': file('description: Late', 'You came late.') });
    // Tries again until the watcher has reported, and backs off, as the engine ends an agent that only fails.
    await setTimeout(100 * turn.step);
    return [call('DelegateTask', { task: `Go ${turn.step}.`, agent: 'late' }), call('Wait')];
  });
  await world.swarm('run', 'Do it.', ...world.modelFlags);
  expect(world.server.turnsOf('late')[0].system).toContain('You came late.');
});
