import { expect, onTestFinished, test } from 'vitest';
import { RunFeed } from '../../../src/extension/sidebar/run-feed';
import { ROOT } from '../../../src/protocol/state';
import { LOG_PAGE } from '../../../src/protocol/views/sidebar';
import { logView, runView, withChanges, withLogUpdate } from '../../../webview/sidebar/view';
import { byAgent, call, hang, play, start } from '../../support/harness';
import { HOTEL_TASK, hotelStory } from '../../support/hotel-story';
import { delegate, gate } from '../../support/scripts';

const overTheWire = (value) => JSON.parse(JSON.stringify(value));

/** Feeds a run to the webview's own fold, through JSON as VS Code does. */
function watch(run) {
  const seen = { messages: [], run: undefined, log: undefined };
  const feed = new RunFeed(run, (sent) => {
    const message = overTheWire(sent);
    seen.messages.push(message);
    if (message.type === 'snapshot') seen.run = runView(message.run, message.demo);
    if (message.type === 'conversation') seen.log = logView(message.log);
    if (message.type === 'changes') seen.run = withChanges(seen.run, message.run);
    if (message.type === 'changes' && message.log) seen.log = withLogUpdate(seen.log, message.log);
  });
  onTestFinished(() => feed.dispose());
  return { seen, feed, ...feed.requests };
}

/** A reply that the test writes piece by piece. */
function slowReply() {
  let response;
  const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  return {
    script(turn) {
      response = turn.response.writeHead(200, { 'content-type': 'text/event-stream' });
    },
    async say(content) {
      await expect.poll(() => response?.writable).toBe(true);
      send({ delta: { content } });
    },
    drop() {
      response.destroy();
      response = undefined;
    },
    end() {
      send({ delta: {}, finish_reason: 'stop' });
      response.end('data: [DONE]\n\n');
    },
  };
}

test('a snapshot and its batches add up to the state of a three-level run', async () => {
  const { run } = await start(hotelStory(), { task: HOTEL_TASK, mode: 'auto' });
  const { seen, follow } = watch(run);
  follow({ agent: ROOT });
  await run.settled();

  await expect.poll(() => [...seen.run.agents.values()]).toEqual(overTheWire([...run.state.agents.values()]));
  expect([...seen.log.entries.values()]).toEqual(overTheWire(run.logs.of(ROOT)));
  expect(seen.run.processes).toMatchObject([{ command: 'node server.mjs', running: true }]);
  expect(seen.run.definitions).toEqual([{ name: 'api-tester', description: 'Tests an API.' }]);
});

test('events that come together travel as one batch', async () => {
  const { run, server, agent } = await start(hang, { budget: 1 });
  await expect.poll(server.inFlight).toBe(1);
  const { seen } = watch(run);
  await Promise.all([1, 2, 3].map((amount) => run.send({ type: 'addBudget', amount })));
  expect(agent('root').budgetLeft).toBe(7);
  await expect.poll(() => seen.run.agents.get(ROOT).budgetLeft).toBe(7);
  expect(seen.messages.map(({ type }) => type)).toEqual(['snapshot', 'changes']);
});

test('only the followed agent’s conversation travels, and only agents that changed', async () => {
  const held = gate('Done.');
  const { run, until, agent } = await start(
    byAgent({ root: [[delegate('talker'), delegate('idle')]], talker: [held.reply], idle: [hang] }),
  );
  await until('root', 'waiting');
  await expect.poll(() => agent('idle').activity?.kind).toBe('model');
  const { seen, follow } = watch(run);
  follow({ agent: agent('idle').id });
  held.open();

  await expect.poll(() => seen.run.agents.get(agent('talker').id).status).toBe('done');
  const batches = seen.messages.filter(({ type }) => type === 'changes');
  expect(batches.filter(({ log }) => log)).toEqual([]);
  expect(batches.flatMap(({ run }) => run.agents.map(({ name }) => name))).not.toContain('idle');
});

test('a long log comes a page at a time', async () => {
  const calls = Array.from({ length: 2 * LOG_PAGE + 30 }, () => call('ListAgents'));
  const { run } = await play(byAgent({ root: [calls] }));
  const { seen, follow, earlier } = watch(run);
  follow({ agent: ROOT });
  const { length } = run.logs.of(ROOT);
  expect(seen.log.length).toBe(length);
  expect(seen.log.entries.size).toBe(LOG_PAGE);

  const withFirstPage = withLogUpdate(seen.log, await earlier({ agent: ROOT, before: LOG_PAGE }));
  expect(withFirstPage.length).toBe(length);
  expect(withFirstPage.entries.get(0)).toMatchObject({ kind: 'mail', mail: { text: 'Do the job.' } });
  expect(withFirstPage.entries.has(LOG_PAGE)).toBe(false);
});

test('a streamed reply shows from its start, restarts on a retry, and is replaced by the stored one', async () => {
  const reply = slowReply();
  const { run } = await start(reply.script);
  const { seen, follow } = watch(run);
  let heard = '';
  run.subscribe((event) => event.type === 'text.streamed' && (heard += event.text));
  await reply.say('One, ');
  await expect.poll(() => heard).toBe('One, ');
  follow({ agent: ROOT });
  await reply.say('two');
  await expect.poll(() => seen.log.streamed).toBe('One, two');

  reply.drop();
  await reply.say('Again.');
  await expect.poll(() => seen.log.streamed).toBe('Again.');
  reply.end();
  await expect.poll(() => seen.log.entries.get(1)).toMatchObject({ kind: 'text', text: 'Again.' });
  expect(seen.log.streamed).toBe('');
});

test('prompts and pauses come and go, and commands reach the run', async () => {
  const write = call('Write', { file_path: 'a.txt', content: 'a\n' });
  const { run, path } = await start(byAgent({ root: [write] }), { budget: 0 });
  const { seen, command, listChanges } = watch(run);
  await expect.poll(() => seen.run.prompts).toMatchObject([{ kind: 'permission', target: 'a.txt' }]);
  await command({ type: 'pause' });
  await expect.poll(() => seen.run.summary.pause?.cause).toBe('user');
  await command({ type: 'continue' });
  await command({ type: 'answer', prompts: [seen.run.prompts[0].id], answer: { kind: 'once' } });

  await expect.poll(() => seen.run.agents.get(ROOT).status).toBe('done');
  expect(seen.run.prompts).toEqual([]);
  expect(seen.run.summary.pause).toBeUndefined();
  expect(await listChanges({ agent: ROOT, subtree: false })).toMatchObject([{ path: path('a.txt'), added: 1 }]);
  await expect(command({ type: 'addBudget', amount: 0 })).rejects.toThrow('whole number');
});

test('a disposed feed posts nothing more', async () => {
  const { run } = await start(hang);
  const [disposed, live] = [watch(run), watch(run)];
  const pausing = run.send({ type: 'pause' });
  disposed.feed.dispose();
  await pausing;
  await expect.poll(() => live.seen.run.summary.pause).toBeDefined();
  expect(disposed.seen.messages.map(({ type }) => type)).toEqual(['snapshot']);
});

test('a long result travels cut short, is searched whole, and stays whole once fetched', async () => {
  const files = { 'big.txt': `${'a line of filler\n'.repeat(400)}Größe (a+b)\n` };
  const calls = [call('Read', { file_path: 'big.txt' }), call('ListAgents', { search: 'say "größe"' })];
  const { run } = await play(byAgent({ root: [calls, 'See **the** [`list`](big.txt) here.'] }), { files });
  const { seen, follow, earlier, wholeEntry, searchLog } = watch(run);
  follow({ agent: ROOT });
  expect(seen.log.entries.get(1)).toMatchObject({ isAbridged: true });
  expect(JSON.stringify(seen.messages)).not.toContain('a+b');

  const matches = async (query) => (await searchLog({ agent: ROOT, query })).matches;
  expect(await matches('GRÖßE')).toEqual([1, 2]);
  expect(await matches('(a+b)')).toEqual([1]);
  expect(await matches('say "')).toEqual([2]);
  expect(await matches('see the list here')).toEqual([3]);
  expect(await matches('.*')).toEqual([]);
  expect(await matches(' ')).toEqual([]);

  const whole = withLogUpdate(seen.log, await wholeEntry({ agent: ROOT, index: 1 }));
  const { result, isAbridged } = withLogUpdate(whole, await earlier({ agent: ROOT, before: LOG_PAGE })).entries.get(1);
  expect([result.text.includes('a+b'), isAbridged]).toEqual([true, undefined]);
});

test('a page that opens in mid-reply shows the reply from its start', async () => {
  const reply = slowReply();
  const { run } = await start(reply.script);
  const sidebar = watch(run);
  sidebar.follow({ agent: ROOT });
  await reply.say('One, ');
  await expect.poll(() => sidebar.seen.log.streamed).toBe('One, ');
  const tab = watch(run);
  tab.follow({ agent: ROOT });
  await reply.say('two');
  await expect.poll(() => tab.seen.log.streamed).toBe('One, two');
});

test("a preview is the end of an agent's log, and leaves the followed log as it is", async () => {
  const calls = Array.from({ length: 50 }, (_, index) => call('ListAgents', { search: `${index}` }));
  const { run } = await play(byAgent({ root: [delegate('busy', { budget: 1 })], busy: [calls, 'The last word.'] }));
  const { seen, follow, previews } = watch(run);
  follow({ agent: ROOT });
  const [busy] = run.state.children.get(ROOT);
  const [preview] = (await previews({ agents: [busy] })).map(logView);

  const whole = overTheWire(run.logs.of(busy));
  expect(preview.length).toBe(whole.length);
  expect(overTheWire([...preview.entries.values()])).toEqual(whole.slice(-30));
  expect(seen.log.agent).toBe(ROOT);
});
