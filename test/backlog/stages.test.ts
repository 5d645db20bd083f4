import { expect, test } from 'vitest';
import { bash, submit } from './support/team';
import { backlogWorld } from './support/world';

test('a failure stands, whichever side of it the same reply has a pass', async () => {
  const both = [submit('fail', 'Broken.'), submit('pass', 'Fine.')];
  const world = await backlogWorld(({ title }) => (title === 'First' ? both : both.toReversed()));
  const ids = [await world.add('First', 'role:qa'), await world.add('Last', 'role:qa')];
  await world.night();
  expect(await Promise.all(ids.map(world.story))).toEqual(['blocked: qa fail', 'blocked: qa fail']);
});
