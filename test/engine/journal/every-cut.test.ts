import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openRun } from '../../../src/engine';
import { describeRun } from '../../../src/engine/history/history';
import { runPaths } from '../../../src/engine/journal/run-paths';
import { NO_SANDBOX } from '../../support/acting';
import { crashStory } from '../../support/crash-story';
import { setUp } from '../../support/harness';

const story = crashStory({ root: ['north'], north: ['n1', 'n2'] });

test('cut after any line, a journal resumes to the same files and repeats no command', async () => {
  const world = await setUp(story.script, { config: NO_SANDBOX, attended: false });
  const files = () => Object.fromEntries(story.files.filter(world.exists).map((name) => [name, world.read(name)]));
  const filesAtEvent = [];
  const request = { task: 'Go.', budget: story.budget, mode: 'auto' } as const;
  const whole = await openRun(
    world.host,
    request,
    ({ type }) => type === 'text.streamed' || filesAtEvent.push(files()),
  );
  await whole.settled();
  await whole.close();
  const { journal } = runPaths(world.host, whole.id);
  const [header, ...lines] = readFileSync(journal, 'utf8').split(/(?<=\n)/);
  expect(lines).toHaveLength(filesAtEvent.length);

  // A journal without its root is refused as a run that never began.
  for (let last = lines.findIndex((line) => line.includes('"agent.created"')); last < lines.length; last++) {
    // A crash comes before or after the effects that follow the last line.
    const states = new Set(filesAtEvent.slice(last, last + 2).map((state) => JSON.stringify(state)));
    for (const state of states) {
      for (const name of story.files) rmSync(world.path(name), { force: true });
      world.write(JSON.parse(state));
      writeFileSync(journal, header + lines.slice(0, last + 1).join(''));
      const { run } = await world.open({ resume: whole.id });
      if (run.isActive) await run.send({ type: 'continue' });
      await run.settled();
      await run.close();

      const where = `With the files ${state}, cut after ${lines[last]}`;
      expect(describeRun(world.host, run.id), where).toMatchObject({ status: 'done', agents: story.budget + 1 });
      story.expectFinished(world, where);
    }
  }
}, 300_000);
