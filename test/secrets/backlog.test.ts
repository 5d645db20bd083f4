import { expect, test } from 'vitest';
import { backlogWorld } from '../backlog/support/world';

test("a failed check's output is masked in the ticket", async () => {
  const check = 'test ! -f one.txt || { echo "KEY=$(echo 7Hq2 9Lx4 | tr -d " ")" | tee .env; exit 1; }';
  const world = await backlogWorld(undefined, { backlog: { check } });
  const id = await world.add('One');
  await world.autopilot();
  const ticket = JSON.stringify(await world.tracker.get(id));
  expect(ticket).toContain('KEY=[secret:KEY]');
  expect(ticket).not.toContain('7Hq29Lx4');
});
