import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bash, NO_SANDBOX, read } from '../../support/acting';
import { byAgent, call, play, setUp, start, textOf } from '../../support/harness';
import { delegate, refuse, send } from '../../support/scripts';

const config = { models: { 'custom/scripted': { context_window: 40_000, max_output_tokens: 1000 } } };
const isSummary = (turn) => turn.system.includes('your summary');
const wholeOf = (turn) => turn.body.messages.map(textOf).join('\n');
const overflow = refuse(400, 'context_length_exceeded');
const filler = 'A line of some length, to fill the window.\n'.repeat(60);
const files = Object.fromEntries(
  Array.from({ length: 120 }, (_, index) => [`f${index}.txt`, `${filler}fact-${index}.\n${filler}`]),
);
const factsIn = (text: string) => text.match(/fact-\d+\./g) ?? [];
const reads = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => read(`f${from + at}.txt`));

/** Each agent's replies in order, however its history is cut. */
function inOrder(replies, summariser = (_turn) => 'So far.') {
  return (turn) => {
    const reply = isSummary(turn) ? summariser : (replies[turn.agent]?.shift() ?? 'Done.');
    return typeof reply === 'function' ? reply(turn) : reply;
  };
}

test("the parent's and the user's words outlast many compactions and a resume, each once", async () => {
  const question = call('SendMessage', { to: 'parent', message: 'Any rules?', blocked: true });
  const world = await setUp(
    inOrder({
      root: [[delegate('kid'), call('Wait')], send('kid', 'Never touch  db/.\nUse port 81.')],
      kid: [...reads(0, 27), question, ...reads(27, 85), 'First report.', ...reads(0, 60)],
    }),
    { files, config },
  );
  const first = await world.open({ task: 'Do the job.' });
  await first.run.settled();
  await first.run.close();
  const { run, events } = await world.open({ resume: first.run.id });
  await run.send({ type: 'message', agent: 'a1', text: 'Now do the docs, in French.' });
  await run.settled();

  expect(events.filter(({ type }) => type === 'history.compacted').length).toBeGreaterThan(1);
  const turns = world.server.turnsOf('kid').filter((turn) => !isSummary(turn));
  const counts = turns.slice(28).map((turn) => wholeOf(turn).split('Never touch  db/.\nUse port 81.').length - 1);
  expect(new Set(counts)).toEqual(new Set([1]));
  expect(turns.at(-1).task).toMatch(
    /told earlier[^]*Do the kid part[^]*<message from="parent">\nNever[^]*task in hand[^]*<message from="user">\nNow do the docs/,
  );
});

test.each([
  ['a known window', config, Infinity],
  ['a provider that takes little for a summary', config, 20_000],
])('with %s, the summariser reads all that is replaced', async (_, config, limit) => {
  const summariser = (turn) => (turn.task.length > limit ? overflow(turn) : factsIn(turn.task).join(' ') || 'None.');
  const { server } = await play(inOrder({ root: reads(0, 85) }, summariser), { files, config, agent: 'build' });
  expect(new Set(factsIn(wholeOf(server.turns.at(-1)))).size).toBe(85);
});

test.each([[''], [{ text: 'It read', finish: 'length' }], ['Too long. '.repeat(9000)]])(
  'what a poor summary leaves out is a Read away (%#)',
  async (summary) => {
    const { server, agent } = await play(
      inOrder({ root: reads(0, 35) }, () => summary),
      { files, config, agent: 'build' },
    );
    expect(agent('root').status).toBe('done');
    const [, file] = /All of it is in (.+?)\]/.exec(server.turns.at(-1).task);
    expect(readFileSync(file, 'utf8')).toMatch(/fact-0\.|Too long\./);
  },
);

test('answers, reasons for a denial, skills and running commands stay', async () => {
  const skill = '---\nname: release\ndescription: Releases\n---\nTag first, then publish.';
  const { run, server, answer } = await start(
    inOrder({
      root: [
        call('AskUser', { question: 'Which colour?' }),
        bash('touch a'),
        bash('sleep 600', { run_in_background: true }),
        call('Skill', { name: 'release' }),
        ...reads(0, 60),
      ],
    }),
    {
      files: { ...files, '.claude/skills/release/SKILL.md': skill },
      config: { ...config, ...NO_SANDBOX },
      agent: 'build',
    },
  );
  await answer({ kind: 'reply', text: 'Teal, never red.' });
  await answer({ kind: 'deny', reason: 'Make no new files.' });
  await answer({ kind: 'once' });
  await run.settled();
  const { task } = server.turns.at(-1);
  expect(task).toMatch(/Which colour\?.*\nTeal, never red\.[^]*touch a.*\nMake no new files\./);
  expect(task).toContain('Tag first, then publish.');
  expect(task).toContain('- p1: sleep 600');
});

test("when the user's words alone outgrow the window, the longest go to a file and the run goes on", async () => {
  const { run, server, agent } = await play(inOrder({}), { config, agent: 'build', task: 'Never use tabs.' });
  for (let index = 0; index < 12; index++) {
    await run.send({ type: 'message', agent: 'a0', text: `Log ${index}: ${filler.repeat(8)}` });
    await run.settled();
  }
  const last = server.turns.at(-1);
  expect(agent('root').status).toBe('done');
  expect(Math.max(...server.turns.map((turn) => wholeOf(turn).length)) / 4).toBeLessThan(40_000);
  expect(last.task).toContain('Never use tabs.');
  const all = wholeOf(last) + readFileSync(/All are in (.+?)<\/notice>/.exec(last.task)[1], 'utf8');
  expect(new Set(all.match(/Log \d+:/g)).size).toBe(12);
});

test("a child that is shown only part of the user's words can read the rest", async () => {
  const rest = (turn) => read(/All of it is in (.+?)<\/notice>/.exec(turn.task)[1]);
  const { results } = await play(byAgent({ root: [[delegate('kid'), call('Wait')]], kid: [rest] }), {
    task: `${filler.repeat(2)}Never use tabs.`,
  });
  expect(results('kid')[0].text).toContain('Never use tabs.');
});
