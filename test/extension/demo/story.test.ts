import { chmodSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findChromium } from '../../../scripts/lib/chromium.js';
import { loadProject } from '../../../src/definitions/project';
import { openRun } from '../../../src/engine';
import { scriptedModel } from '../../../src/extension/demo/scripted-model';
import { DEMO_TASK } from '../../../src/extension/demo/story';
import { Gateway } from '../../../src/models/gateway';
import { scratchFor } from '../../support/harness';

/**
 * Plays the demo. `react` hears each event, and returns the user's command if there is one; any other card is allowed.
 * `beforeServer` is a line of shell that runs before the app's server does. There is no browser unless one is given.
 */
async function playDemo(react, beforeServer = ':', browser = undefined) {
  const node = `#!/bin/sh\nif [ "$1" = server.mjs ]; then ${beforeServer}; fi\nexec '${process.execPath}' "$@"\n`;
  const scratch = scratchFor({ '~/bin/node': node });
  const { folder } = scratch;
  chmodSync(scratch.path('~/bin/node'), 0o755);
  const PATH = scratch.path('~/bin') + path.delimiter + scratch.env.PATH;
  const env = { ...scratch.env, PATH, SWARM_BROWSER: browser ?? scratch.path('missing') };
  const project = loadProject({ folder, env, overrides: { model: 'demo/script', mode: 'edits' } });
  const models = new Gateway({ settings: () => project.config, env, providers: { demo: scriptedModel(1000) } });
  const run = await openRun({ folder, env, project: () => project, models, attended: true }, { task: DEMO_TASK });
  onTestFinished(() => run.close());
  const agent = (name: string) => [...run.state.agents.values()].find((one) => one.name === name);
  run.subscribe((event) => {
    const allow = event.type === 'prompt.opened' && answer(event, 'once');
    const command = react(event, { agent, ...scratch }) || allow;
    if (command) queueMicrotask(() => void run.send(command));
  });
  await run.settled();
  const said = [...run.state.agents.keys()].flatMap((id) => run.logs.of(id).filter(({ kind }) => kind === 'text'));
  return { ...scratch, run, agent, said: said.map(({ text }) => text).join('\n') };
}

const answer = ({ prompt }, kind) => ({ type: 'answer', prompts: [prompt.id], answer: { kind } });
const asksToRun = (event, command) => event.type === 'prompt.opened' && event.prompt.target.includes(command);

test('the demo waits for a server that is slow to start, and says that it runs only while it does', async () => {
  let checks = 0;
  const { run } = await playDemo((event, { write }) => {
    if (event.activity?.label?.startsWith('checking') && ++checks === 4) write({ go: '' });
  }, 'until [ -e go ]; do sleep 0.05; done');
  expect(run.answer()).toMatch(/built and running.*Both tests pass.*No agent has seen the page/s);
  expect(await (await fetch(`${/http:\S+/.exec(run.answer())[0]}rooms`)).json()).toHaveLength(3);

  await run.send({ type: 'stop' });
  await run.send({ type: 'message', agent: 'a0', text: 'Is it up?' });
  await run.settled();
  expect(run.answer()).toContain('no longer running');
});

test('the demo shows a failed check, a fix, and an app seen in the browser', { timeout: 90_000 }, async () => {
  const verdicts = [];
  const note = (event) => void (event.type === 'check.finished' && verdicts.push(event.verdict));
  const { run, agent } = await playDemo(note, ':', findChromium());
  expect(verdicts).toEqual(['failed', 'passed']);
  expect(run.logs.of(agent('tester').id).filter(({ result }) => result?.images)).toHaveLength(1);
  expect(run.answer()).toContain('The tester booked a room');
  expect((await (await fetch(`${/http:\S+/.exec(run.answer())[0]}rooms`)).json())[0].booked).toBe(true);
});

test('a server that exits is not running', async () => {
  const { run, said } = await playDemo(() => undefined, 'exit 1');
  expect(said).toContain('The server is not running.');
  expect(run.answer()).toContain('wiring did not finish');
});

test('after a denied test, the demo claims no finding, no fix and no app', async () => {
  const { run, said, agent, read } = await playDemo((event) => asksToRun(event, '--test') && answer(event, 'deny'));
  expect(said).not.toMatch(/never checks|tests pass|is built|running\*\*/);
  expect(read('api/rooms.mjs')).not.toContain('|| room.booked');
  expect(['api-tests', 'Backend', 'Frontend'].map((name) => agent(name).status)).toEqual(['failed', 'blocked', 'done']);
  expect(run.answer()).toContain('Backend did not finish');
});

test.each(['stop', 'message'])('after a %s keeps the page from being written, nobody says that it is', async (type) => {
  const { run, said, exists } = await playDemo((event, { agent }) => {
    const isAboutToWrite =
      event.type === 'text.streamed' && event.agent === agent('page')?.id && event.text === 'lists ';
    return isAboutToWrite && { type, agent: event.agent, text: 'Do not write it.' };
  });
  expect(exists('web/index.html')).toBe(false);
  expect(said).not.toMatch(/I wrote `web\/index|styles are written|app is/);
  expect(run.answer()).toContain('Frontend did not finish');
});

test('after Stop All, a message gets no report of the work that was cut short', async () => {
  const { run } = await playDemo((event) => asksToRun(event, '--test') && { type: 'stop' });
  await run.send({ type: 'message', agent: 'a0', text: 'Go on.' });
  await run.settled();
  expect(run.answer()).toContain('Backend did not finish');
});

test.each([
  ['undo', 'redo'],
  ['restoreCheckpoint', 'undoRestore'],
])('after %s the app is not said to be built, and after %s it is again', async (...types) => {
  const { run, agent } = await playDemo(() => undefined);
  await run.send({ type: 'stop' });
  const answers = [];
  for (const type of types) {
    await run.send({ type, agent: agent('page').id });
    await run.send({ type: 'message', agent: 'a0', text: 'Is it built?' });
    await run.settled();
    answers.push(run.answer());
  }
  expect(answers).toEqual([expect.stringContaining('has been undone'), expect.stringContaining('app is built')]);
});
