import { expect, test } from 'vitest';
import { call, hang, play, start, textOf } from '../../support/harness';
import { delegate, refuse } from '../../support/scripts';

const files = { 'big.txt': 'A line of some length, to fill the window.\n'.repeat(200) };
const READ = call('Read', { file_path: 'big.txt' });
const isSummary = (turn) => turn.system.includes('your summary');
const size = (turn) => JSON.stringify(turn.body).length;
const overflow = refuse(400, "This model's maximum context length is 16000 tokens.", {
  code: 'context_length_exceeded',
});

/** Reads until it has done so `times` times, on a server that refuses requests over `limit` bytes. */
function reader(times, limit) {
  let reads = 0;
  return (turn) => {
    if (size(turn) > limit) return overflow(turn);
    if (isSummary(turn)) return 'It has read big.txt often.';
    return reads++ < times ? [READ, READ] : 'Finished.';
  };
}

function expectCallsPaired({ body: { messages } }) {
  const asked = messages.flatMap((message) => message.tool_calls?.map((one) => one.id) ?? []);
  expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(asked);
}

test('an overflow compacts the history, keeps the task and every pair, and leaves the log whole', async () => {
  const { run, server, agent, events } = await play(reader(8, 64_000), { files, task: 'Study big.txt.' });

  expect(agent('root').status).toBe('done');
  expect(events.filter((event) => event.type === 'history.compacted').length).toBeGreaterThan(1);
  expect(server.turns.at(-1).task).toMatch(/Study big\.txt\.[^]*It has read big\.txt often\./);
  server.turns.forEach(expectCallsPaired);
  expect(run.logs.of('a0').filter((entry) => entry.kind === 'tool')).toHaveLength(16);
});

test('a compacted parent still knows its open children', async () => {
  const read = reader(4, 64_000);
  let delegated = false;
  const { server, until } = await start(
    (turn) => {
      if (turn.agent === 'kid') return hang(turn);
      return delegated ? read(turn) : ((delegated = true), delegate('kid'));
    },
    { files },
  );
  await until('root', 'waiting');
  expect(server.turnsOf('root').at(-1).task).toContain('kid (a1): working');
});

test('a task that cannot fit fails with the reason, and does not loop', async () => {
  const { server, events } = await play(overflow);
  expect(events.at(-1)).toMatchObject({ status: 'failed', text: expect.stringContaining('maximum context length') });
  expect(server.turns).toHaveLength(1);
});

test('until it is compacted, each request begins with the whole of the one before', async () => {
  const { server } = await play(reader(3, Infinity), { files });
  const texts = server.turns.map(({ body }) => JSON.stringify([body.tools, ...body.messages.map(textOf)]).slice(0, -1));
  expect(texts.slice(1).map((text, index) => text.startsWith(texts[index]))).toEqual([true, true, true]);
});

test('near a known window, the history is compacted before any request overflows', async () => {
  const models = { 'custom/scripted': { context_window: 20_000, max_output_tokens: 1000 } };
  const { server, agent } = await play(reader(8, Infinity), { files, config: { models } });

  expect(agent('root').status).toBe('done');
  expect(server.turns.filter(isSummary).length).toBeGreaterThan(0);
  expect(Math.max(...server.turns.map(size)) / 4).toBeLessThan(20_000);
});

test('a long message that fills the window reaches the model word for word', async () => {
  const models = { 'custom/scripted': { context_window: 20_000, max_output_tokens: 1000 } };
  const { run, server, until } = await play(
    (turn) => (isSummary(turn) ? 'So far.' : { text: 'Done.', tokens: { input: 12_000, output: 10 } }),
    { config: { models } },
  );
  const text = `Apply this exactly:${'\nA line of the specification.'.repeat(600)}`;
  await run.send({ type: 'message', agent: 'a0', text });
  await until('root', 'done');
  expect(server.turns.filter(isSummary)).toHaveLength(1);
  expect(server.turns.at(-1).news).toContain(text);
});
