import { expect, test } from 'vitest';
import { backlogWorld } from '../../backlog/support/world';
import { scriptedAgent } from '../../support/outside';

test('it takes a role in the backlog, and submits its result through the team tools', async () => {
  const { settings, files } = scriptedAgent('fake', [
    async (it) => {
      it.fs.writeFileSync('built.txt', 'built\n');
      await it.team('SubmitResult', { verdict: 'pass', summary: 'Built from outside.' });
    },
  ]);
  const world = await backlogWorld(undefined, {
    files: { ...files, '~/.swarm/agents/builder.md': '---\ndescription: Builds\nmodel: acp/fake\n---\nBuild it.\n' },
    backlog: { roles: { implementation: 'builder' } },
    config: { acp_agents: { fake: settings } },
  });
  const id = await world.add('First', 'role:implementation');
  await world.autopilot();
  expect(world.git('show', `swarm/${id}:built.txt`)).toBe('built');
  expect(await world.story(id)).toContain('implementation pass');
});
