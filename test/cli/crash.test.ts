import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { crashStory } from '../support/crash-story';
import { setUp } from '../support/harness';

// test/engine/journal/every-cut.test.ts resumes from every point. Real kills add locks, drafts and processes left behind.
const story = crashStory({ root: ['north', 'south'], north: ['n1', 'n2'], south: ['s1', 's2'] });

/** Each launch is killed at its first event of this kind. */
const KILLS = [
  /"agent.created".*"name":"north"/,
  /"agent.created".*"name":"[ns]\d"/,
  /"file.changing"/,
  /"label":"running echo/,
  /"agent.ended"/,
];

test('killed again and again, a three-level run resumes to the same files and repeats no command', async () => {
  const world = await setUp(story.script);
  const flags = ['--mode', 'auto', '--json', ...world.modelFlags];
  for (const [index, point] of KILLS.entries()) {
    const command = index === 0 ? ['run', 'Go.', '--budget', String(story.budget)] : ['resume'];
    const { child, result } = world.start(...command, ...flags);
    createInterface(child.stdout).on('line', (line) => point.test(line) && child.kill('SIGKILL'));
    const { stderr } = await result;
    expect(child.signalCode, `${point} ${stderr}`).toBe('SIGKILL');
  }
  const { code, stderr } = await world.swarm('resume', ...flags);

  expect(code, stderr).toBe(0);
  story.expectFinished(world);
  expect(JSON.parse((await world.swarm('runs', '--json')).stdout).runs).toMatchObject([{ status: 'done', agents: 7 }]);
});
