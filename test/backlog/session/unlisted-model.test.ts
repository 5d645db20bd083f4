import { expect, test } from 'vitest';
import { submit, type Play } from '../support/team';
import { backlogWorld } from '../support/world';

/** Its model is on no price list, and so counts at Groq's highest price: $1 for a million input tokens. */
async function worldOnNewModel(play?: Play) {
  const world = await backlogWorld(play);
  const config = world.read('~/.swarm/config.yaml').replace('custom:', 'groq:').replace('custom/', 'groq/');
  world.write({ '~/.swarm/config.yaml': config });
  world.env.GROQ_API_KEY = 'test-key';
  await world.add('One');
  return world;
}

test("the night's dollar cap holds for a model that is not listed", async () => {
  const world = await worldOnNewModel(() => ({
    calls: [submit('pass', 'Done.')],
    tokens: { input: 100_000, output: 0 },
  }));
  const night = await world.autopilot({ cost: 0.15 });
  expect(night).toMatchObject({ why: 'cap', summary: expect.stringContaining('at most $0.20') });
});

test("a delivery's cost is given as an upper bound, as its stages' are", async () => {
  const world = await worldOnNewModel();
  await world.autopilot();
  expect(world.read('.swarm/digest.md')).toMatch(/- Cost: at most \$0\.\d\d/);
});
