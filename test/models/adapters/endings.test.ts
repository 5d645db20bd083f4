import { describe, expect, test } from 'vitest';
import { LONGEST_REPLY } from '../../../src/models/provider';
import { byAgent, play } from '../../support/harness';
import { eventsFor, named } from '../replies';
import { strictServer } from '../strict/server';
import { connect, delta, finish, frames, says, stream, toolCall, usage, user } from '../wire';

const A = '{"file_path":"a"}';
const read = (id: string) => ({ id, name: 'Read', args: A });
const APIS = ['anthropic/claude-sonnet-4-6', 'openai/gpt-5.4', 'llamacpp/qwen3'];

describe.each(APIS)('%s', (model) => {
  test('a call that comes twice under one id is one call, and two ids are two', async () => {
    const { ask, replay } = await connect(model, [
      stream(...eventsFor(model, { thought: 'Hm', calls: [read('a'), read('a'), read('b')] })),
    ]);
    expect((await ask()).message.calls.map(({ id }) => id)).toEqual(['a', 'b']);
    expect(JSON.stringify(await replay()).match(/"(call_)?id":"[ab]"(,"type":"function"|,"name")/g)).toHaveLength(2);
  });

  test.each(['abort', 'cancelled', 'pause_turn'])('a reply that ends with %s is no answer', async (ending) => {
    const answers = [{ text: 'Half', calls: [read('a')], ending }, { text: 'Whole' }];
    const { ask, told } = await connect(
      model,
      answers.map((said) => stream(...eventsFor(model, said))),
    );
    expect((await ask()).message).toMatchObject({ text: 'Whole', calls: [] });
    expect([told.text, told.wasted.length]).toEqual(['Whole', 1]);
  });

  test('a reply that is all thinking is cut short and empty, and the conversation goes on', async () => {
    const { ask, refusals } = await strictServer(model, (n) =>
      n ? { text: 'Hi' } : { thought: 'Hm', ending: 'limit' },
    );
    const { message, truncated } = await ask();
    expect([message.text, message.calls, truncated]).toEqual(['', [], true]);
    await ask({ messages: [user('Go.'), JSON.parse(JSON.stringify(message)), user('Go on.')] });
    expect(refusals).toEqual([]);
  });
});

const fragments = (more = {}) => [
  toolCall({ index: 0, ...more }, 'Read', '{"file_'),
  toolCall({ index: 0 }, undefined, 'path":"a"}'),
];
const whole = { id: 'a', function: { name: 'Read', arguments: A } };
const closing = (...calls: object[]) => ({ choices: [{ delta: {}, message: { tool_calls: calls } }] });

test.each([
  ['under its id', [...fragments({ id: 'a' }), toolCall({ index: 0, id: 'a' }, 'Read', A)], 1],
  ['at another index', [...fragments({ id: 'a' }), toolCall({ index: 1, id: 'a' }, 'Read', A)], 1],
  ['spaced differently', [...fragments({ id: 'a' }), toolCall({ id: 'a' }, 'Read', '{ "file_path": "a" }')], 1],
  ['with no id', [...fragments({ id: 'a' }), toolCall({ index: 0 }, 'Read', A)], 1],
  ['with no ids at all', [...fragments(), toolCall({ index: 0 }, 'Read', A)], 1],
  ['with no name', [...fragments({ id: 'a' }), toolCall({ index: 0 }, undefined, A)], 1],
  ['before its fragments were complete', [fragments({ id: 'a' })[0], toolCall({ index: 0, id: 'a' }, 'Read', A)], 1],
  ['in a whole message', [...fragments({ id: 'a' }), { choices: [{ message: { tool_calls: [whole] } }] }], 1],
  ['under a new id at its index', [...fragments({ id: 'b' }), toolCall({ index: 0, id: 'a' }, 'Read', A)], 1],
  ['under a new id with no index', [...fragments({ id: 'b' }), toolCall({ id: 'a' }, 'Read', A)], 1],
  ['under a new id in a whole message', [...fragments({ id: 'b' }), closing(whole)], 1],
  ['in a whole message, after it came whole', [toolCall({ index: 0, id: 'b' }, 'Read', A), closing(whole)], 1],
  ['in a whole message that completes it', [fragments({ id: 'b' })[0], closing(whole)], 1],
  ['in a whole message that has it twice', [...fragments({ id: 'a' }), closing(whole, { ...whole, id: 'b' })], 2],
  ['after it came whole at index 0', ['a', 'b'].map((id) => toolCall({ index: 0, id }, 'Read', A)), 2],
  ['under a new id and index', [...fragments({ id: 'a' }), toolCall({ index: 1, id: 'b' }, 'Read', A)], 2],
  ['after it came whole with no id', [toolCall({}, 'Read', A), toolCall({}, 'Read', A)], 2],
])('a call that comes again whole, %s', async (_, chunks, count) => {
  const { ask } = await connect('custom/m', [stream(...chunks, finish('tool_calls'))]);
  expect((await ask()).message.calls).toMatchObject(Array(count).fill({ name: 'Read', arguments: A }));
});

const older = (part: object) => delta({ function_call: part });

test.each([
  ['as `function_call`', [older({ name: 'Read', arguments: '{"file_' }), older({ arguments: 'path":"a"}' })]],
  ['in both forms', [delta({ function_call: whole.function, tool_calls: [whole] })]],
  ['only in a message beside an empty delta', [closing(whole)]],
])('a call that comes %s is read', async (_, chunks) => {
  const { ask } = await connect('custom/m', [stream(delta({ content: 'Now.' }), ...chunks, finish('function_call'))]);
  expect((await ask()).message).toMatchObject({ text: 'Now.', calls: [{ name: 'Read', arguments: A }] });
});

test.each([
  ['custom/m', 'tool_calls'],
  ['anthropic/claude-sonnet-4-6', 'tool_use'],
])('a reply from %s that ends with %s and holds no call is no answer', async (model, ending) => {
  const answers = [{ text: 'I will read it.', ending }, { calls: [read('a')] }];
  const { ask, told } = await connect(
    model,
    answers.map((said) => stream(...eventsFor(model, said))),
  );
  const tools = [{ name: 'Read', description: 'Read.', parameters: { type: 'object' } }];
  expect((await ask({ tools })).message).toMatchObject({ text: '', calls: [{ name: 'Read' }] });
  expect([told.text, told.wasted.length]).toEqual(['', 1]);
});

test("OpenRouter's `stop` for an upstream failure is no answer", async () => {
  const failed = { choices: [{ delta: {}, finish_reason: 'stop', native_finish_reason: 'MALFORMED_FUNCTION_CALL' }] };
  const { ask } = await connect('openrouter/x/m', [stream(failed), says('Whole')]);
  expect((await ask()).message.text).toBe('Whole');
});

const spelt = (content: string, ending = 'stop') =>
  stream(...[...content].map((one) => delta({ content: one })), finish(ending));

test.each([
  ['<think>Secret</think>\n\nHi', 'Hi'],
  ['\n<thinking>Secret</thinking><think>Secret</think>Hi', 'Hi'],
  ['[THINK]Secret[/THINK]Hi', 'Hi'],
  ['<think>Secret', ''],
  ['Sure.\n<think>Secret</think>\nHi', 'Sure.\nHi'],
  ['Sure.\n<think>\nSecret', 'Sure.\n'],
  ['```\na\n```\n<think>Secret</think>Hi', '```\na\n```\nHi'],
  ['◁think▷Secret◁/think▷Hi', 'Hi'],
  ['<|channel|>analysis<|message|>Secret<|end|><|start|>assistant<|channel|>final<|message|>Hi', 'Hi'],
  ['<|channel|>analysis<|message|>Secret<|channel|>final<|message|>Hi', 'Hi'],
  ['<|channel|>analysis<|message|>Secret', ''],
  ['<|channel>thought\nSecret<channel|>Hi', 'Hi'],
  ['<|START_THINKING|>Secret<|END_THINKING|>Hi', 'Hi'],
  ...[
    'Like this:\n`<think>a</think>`',
    'Like this:\n```xml\n<think>a</think>\n```',
    'Like this:\n````\n```\n<think>a</think>\n```\n````',
    'Like this:\n~~~\n<think>a</think>\n~~~',
    'Like this:\n\n    <think>a</think>',
    'Done.\n<think> is now stripped.',
  ].map((quoted) => [quoted, quoted]),
  ['<think></think>Use <think> tags</think>', 'Use <think> tags</think>'],
  ['<thin ice', '<thin ice'],
  ['<', '<'],
  ['It strips `</think>` now.', 'It strips `</think>` now.'],
  ['It strips the </think> tag.', 'It strips the </think> tag.'],
])('the content %j is the text %j, and nothing else is streamed', async (content, text) => {
  const { ask, told } = await connect('custom/m', [spelt(content), says(content)]);
  expect([(await ask()).message.text, (await ask()).message.text]).toEqual([text, text]);
  expect(told).toMatchObject({ text: text + text, restarts: 0 });
});

test.each([
  '<|channel|>analysis<|message|>Secret<|end|><|start|>assistant<|channel|>final<|message|>Hi<|return|>',
  '<|START_THINKING|>Secret<|END_THINKING|><|START_RESPONSE|>Hi<|END_RESPONSE|>',
  'Secret<|END_THINKING|>Hi',
])('no special token of %j is kept, to be sent back', async (content) => {
  const { ask } = await connect('custom/m', [stream(delta({ content }), ...fragments(), finish('tool_calls'))]);
  const { text, reasoning } = (await ask()).message;
  expect([text, reasoning]).toEqual(['Hi', undefined]);
});

test('thinking that the template opened is withdrawn the first time, and held back from then on', async () => {
  const answers = [
    spelt('Secret\n</think>\n\nOne'),
    spelt('Say "Two"</think>Two'),
    spelt('Secret', 'length'),
    spelt('Plain'),
  ];
  const { ask, told } = await connect('custom/m', answers);
  const texts = [];
  for (const _ of answers) texts.push((await ask()).message.text);
  expect(texts).toEqual(['One', 'Two', '', 'Plain']);
  expect(told).toMatchObject({ text: 'OneTwoPlain', restarts: 1 });
});

test('thinking that used the whole limit is cut short, though the server says `stop`', async () => {
  const answer = stream(delta({ reasoning: 'Hm' }), finish(), usage(9, 50));
  const { ask } = await connect('ollama/m', [answer], { model: { max_output_tokens: 50 } });
  expect(await ask()).toMatchObject({ message: { text: '' }, truncated: true });
});

const PIECE = 'word '.repeat(4000);

/** Writes `piece` until it is hung up on. */
function endless(start: string, piece: string, status = 200, type = 'text/event-stream') {
  const state = { isClosed: false };
  const answer = (response) => {
    response.writeHead(status, { 'content-type': type }).write(start);
    const pump = () => {
      while (!response.destroyed && response.write(piece));
    };
    response.on('drain', pump).on('close', () => (state.isClosed = true));
    pump();
  };
  return { state, answer };
}

const block = (start: object, more: object) => [
  named({ type: 'message_start', message: { usage: { input_tokens: 10, output_tokens: 1 } } }) +
    named({ type: 'content_block_start', index: 0, content_block: start }),
  named({ type: 'content_block_delta', index: 0, delta: more }),
];
const item = (type: string, added: object) => [
  frames({ type: 'response.output_item.added', item: added }),
  frames({ type: `response.${type}.delta`, delta: PIECE }),
];

test.each([
  ['text', 'custom', '', frames(delta({ content: PIECE }))],
  ['thinking', 'custom', '', frames(delta({ reasoning_content: PIECE }))],
  ['tagged thinking', 'custom', frames(delta({ content: '<think>' })), frames(delta({ content: PIECE }))],
  [
    'arguments',
    'custom',
    frames(toolCall({ index: 0, id: 'a' }, 'Read', '{"a":"')),
    frames(toolCall({ index: 0 }, undefined, PIECE)),
  ],
  ['calls', 'custom', '', frames(toolCall({}, 'Read', JSON.stringify({ PIECE })))],
  ['last line', 'custom', `${frames(delta({ content: 'Hi' }))}data: `, PIECE],
  ['text', 'anthropic', ...block({ type: 'text', text: '' }, { type: 'text_delta', text: PIECE })],
  ['thinking', 'anthropic', ...block({ type: 'thinking', thinking: '' }, { type: 'thinking_delta', thinking: PIECE })],
  [
    'arguments',
    'anthropic',
    ...block({ type: 'tool_use', id: 'a', name: 'Read' }, { type: 'input_json_delta', partial_json: PIECE }),
  ],
  ['text', 'openai', ...item('output_text', { type: 'message' })],
  ['thinking', 'openai', ...item('reasoning_summary_text', { type: 'reasoning' })],
  [
    'arguments',
    'openai',
    ...item('function_call_arguments', { type: 'function_call', call_id: 'a', name: 'Read', arguments: '' }),
  ],
])('endless %s from %s is hung up on, paid for once and not kept', async (kind, provider, start, piece) => {
  const { state, answer } = endless(start, piece);
  const { ask, requests } = await connect(`${provider}/m`, [answer]);
  const { message, truncated, usage: used } = await ask();
  expect([truncated, requests.length]).toEqual([true, 1]);
  expect(used.outputTokens / (LONGEST_REPLY / 4)).toBeCloseTo(1, 1);
  expect(JSON.stringify(message).length).toBeLessThan(5000);
  expect(message.calls.map((call) => call.arguments)).toEqual(/arguments|calls/.test(kind) ? ['{'] : []);
  await expect.poll(() => state.isClosed).toBe(true);
});

describe.each(['anthropic', 'openai', 'custom'])('%s', (provider) => {
  test.each([
    ['line', 'data: {"a":"', 200, 'text/event-stream', 1],
    ['JSON body', '{"a":"', 200, 'application/json', 1],
    ['error body', '{"error":"', 400, 'application/json', 0],
  ])('an endless %s fails the request once', async (_, start, status, type, bills) => {
    const { state, answer } = endless(start, PIECE, status, type);
    const { ask, requests, told } = await connect(`${provider}/m`, [answer]);
    await expect(ask()).rejects.toMatchObject({ kind: 'request' });
    expect([requests.length, told.wasted.length]).toEqual([1, bills]);
    await expect.poll(() => state.isClosed).toBe(true);
  });
});

test('an agent goes on after an endless reply, with no summary of what was not kept', async () => {
  const { answer } = endless('', frames(delta({ content: PIECE })));
  const script = byAgent({ root: [({ response }) => void answer(response), 'Short.'] });
  const config = { models: { 'custom/scripted': { context_window: 100_000 } } };
  const { agent, server } = await play(script, { config, agent: 'build' });
  expect([agent('root').status, server.turns.map(({ step }) => step)]).toEqual(['done', [0, 1]]);
  expect(agent('root').subtreeUsage.outputTokens).toBeGreaterThan(LONGEST_REPLY / 4);
});
