import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runPaths } from '../../src/engine/run-paths';
import { setUp } from '../support/harness';

// Users have journals like this one, cut off in mid-run. Every later version must open it: never regenerate it.
const FORMAT_1 = readFileSync(new URL('../fixtures/journal-format-1.jsonl', import.meta.url), 'utf8');

test('a journal of format 1 opens whole and goes on', async () => {
  const { host, folder, write, open, server, exists } = await setUp(() => 'Done.');
  const id = JSON.parse(FORMAT_1.split('\n')[1]).run;
  write({ [runPaths(host, id).journal]: FORMAT_1.replaceAll('"/project', JSON.stringify(folder).slice(0, -1)) });
  const { run, agent, answer } = await open({ resume: id });

  expect([...run.state.agents.values()].map((one) => [one.name, one.definition, one.status, one.budgetLeft])).toEqual([
    ['coordinator', 'coordinator', 'waiting', 2],
    ['boss', 'lead', 'waiting', 1],
    ['finished', 'specialist', 'done', 0],
    ['asker', 'poet', 'working', 0],
  ]);
  expect(agent('asker').files).toEqual(['poems/**']);
  expect(run.receipt(agent('finished').id)).toMatchObject({
    files: [{ path: 'notes.txt', added: 1 }],
    commands: [{ text: 'ls', exitCode: 0 }],
  });

  await run.send({ type: 'continue' });
  await answer({ kind: 'once' });
  await run.settled();
  expect([agent('root').status, exists('made')]).toEqual(['done', true]);
  expect(server.turnsOf('asker')[0]).toMatchObject({
    system: expect.stringMatching(/^You rhyme\./),
    news: expect.stringContaining('Unread so far.'),
  });
  expect(server.turnsOf('finished')).toEqual([]);
});
