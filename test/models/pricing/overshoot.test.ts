import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call, setUp } from '../../support/harness';
import type { Turn } from '../../support/model-server';
import { delegate } from '../../support/scripts';
import { delta, finish, frames, KEY, open, usage } from '../wire';

const names = Array.from({ length: 30 }, (_, index) => `kid${index}`);
const helper = { name: 'helper', description: 'Helps.', prompt: 'Help.', model: 'custom/dear' };
const inputOf = ({ response }: Turn) => Math.floor(Number(response.req.headers['content-length']) / 3.2);
const answer = (turn: Turn, counts: object) =>
  void open(turn.response).end(frames(delta({ content: 'Done.' }), finish(), counts));

/** Runs thirty children of another model than the root's into a dollar cap. Returns the overshoot, in requests. */
async function overshoot(child: (turn: Turn) => unknown, cap: number, options: object, type = 'custom') {
  const script = async (turn: Turn) => {
    if (turn.body.model === 'dear') return sleep(20).then(() => child(turn) as undefined);
    if (turn.step > 0) return 'Fine.';
    return [call('DefineSubagent', helper), ...names.map((name) => delegate(name, { agent: 'helper' }))];
  };
  const { server, host, open: openRun } = await setUp(script, { config: { models: { 'custom/dear': options } } });
  Object.assign(host.project().config.providers.custom, { type });
  host.env.SWARM_API_KEY = KEY;
  const { run, events, agent } = await openRun({ task: 'Go.', budget: 30, caps: { cost: cap, tokens: 0 } });
  await run.settled();
  await expect.poll(server.inFlight).toBe(0);
  expect(run.state.summary.pause?.cause).toBe('cap');
  const costs = events.map((event) => ('usage' in event ? event.usage.cost : 0));
  return (agent('root').subtreeUsage.cost - cap) / Math.max(...costs);
}

test('writing to the cache, which costs more than plain input, does not widen the overshoot', async () => {
  const writesAll = (turn: Turn) =>
    answer(turn, usage(inputOf(turn), 10, { prompt_tokens_details: { cache_write_tokens: inputOf(turn) } }));
  const options = { price: { input: 30, cache_write: 60, output: 1 } };
  expect(await overshoot(writesAll, 1, options)).toBeLessThan(1);
});

test('a model whose cost is known only from its replies is held to the dollar cap', async () => {
  const charges = (turn: Turn) => answer(turn, usage(1000, 4000, { cost: 0.25 }));
  expect(await overshoot(charges, 1, { max_output_tokens: 4000 }, 'openrouter')).toBeLessThan(1);
});

test('streams that keep breaking off are paid for, and stop at the cap', async () => {
  const breaks = ({ response }: Turn) => void open(response).end(frames(delta({ content: 'word'.repeat(1000) })));
  const options = { price: { input: 3, output: 100 }, max_output_tokens: 1000 };
  expect(await overshoot(breaks, 1, options)).toBeLessThan(1);
});

test('summaries count against the cap', async () => {
  let summaries = 0;
  const fills = (turn: Turn) => {
    if (turn.tools.length > 0)
      return {
        text: 'Hmm. '.repeat(5400),
        calls: [call('Glob', { pattern: '*' })],
        tokens: { input: 1000, output: 8999 },
      };
    summaries++;
    return { text: 'So far.', tokens: { input: 100, output: 9000 } };
  };
  const options = { price: { input: 3, output: 10 }, max_output_tokens: 9000, context_window: 12_000 };
  expect(await overshoot(fills, 3.5, options)).toBeLessThan(1);
  expect(summaries).toBeGreaterThan(0);
});
