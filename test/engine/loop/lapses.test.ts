import { expect, test } from 'vitest';
import { callInText } from '../../../src/engine/loop/call-in-text';
import { BUILT_IN_TOOLS } from '../../../src/tools/built-in';
import { bash, write } from '../../support/acting';
import { byAgent, call, hang, play, setUp, start } from '../../support/harness';
import { delegate } from '../../support/scripts';

const TOOLS = BUILT_IN_TOOLS.map(({ spec }) => spec);
const ARGS = '{"file_path": "a.txt", "content": "hi"}';
const CALL = `{"name": "Write", "arguments": ${ARGS}}`;
const fenced = (text, language = 'json') => `Here it is:\n\n\`\`\`${language}\n${text}\n\`\`\`\nThe file now exists.`;
const ALONE = { agent: 'build', budget: 0, mode: 'auto' } as const;
const lastEnd = (events) => events.findLast((event) => event.type === 'agent.ended');

test.each([
  `<tool_call>\n${CALL}\n</tool_call>`,
  '<function=Write>\n<parameter=file_path>a.txt</parameter>\n</function>',
  '<minimax:tool_call>\n<invoke name="Write">',
  `[TOOL_CALLS]Write[ARGS]${ARGS}`,
  `<|tool_call|>[${CALL}]`,
  `<|python_tag|>${CALL}`,
  `<|channel|>commentary to=functions.Write <|message|>${ARGS}`,
  '<write_to_file>\n<path>a.txt</path>\n</write_to_file>',
  '*** Begin Patch\n*** Add File: a.txt\n+hi\n*** End Patch',
  CALL,
  'Write(file_path="a.txt", content="hi")',
  fenced(CALL),
  fenced(`{"type": "function", "function": {"name": "Bash", "parameters": {"command": "ls"}}}`),
  fenced(`{"name": "make_file", "arguments": ${ARGS}}`),
  fenced(`{"tool": "Read", "file_path": "a.txt"}`),
  fenced(`{"Write": ${ARGS}}`),
  fenced(ARGS),
  fenced('print(write_file(path="a.txt"))', 'tool_code'),
  'write_file(path="a.txt", content="hi")\nThe file now exists.',
  '<｜DSML｜function_calls>\n<｜DSML｜invoke name="Write">',
  fenced('print(default_api.Write(file_path="a.txt"))', 'python'),
  '<start_function_call>call:Write{file_path:a.txt}',
  '<execute_bash>ls</execute_bash>',
  `<TOOLCALL>[${CALL}]</TOOLCALL>`,
  '<Write file_path="a.txt">hi</Write>',
  'Write({file_path: "a.txt", content: "hi"})',
  `Action: Write\nAction Input: a.txt`,
  fenced('{"tool": "bash", "args": {"command": "ls"}}'),
])('this is a call left in the text: %j', (text) => {
  expect(callInText(text, TOOLS)).toBe('certain');
});

test.each([
  'Write("hello.txt", "hi")',
  fenced('{"path": "a.txt", "content": "hi"}'),
  fenced('{"command": "npx"}'),
  fenced('{"to": "a@example.com", "message": "hi"}'),
])('this may be a call, and is questioned once: %j', async (text) => {
  const { server, events } = await play(byAgent({ root: [delegate('kid')], kid: [text, text] }));
  expect(server.turnsOf('kid').map(({ news }) => news.includes('looks like a tool call'))).toEqual([false, true]);
  expect(events.find(({ type }) => type === 'agent.ended')).toMatchObject({ status: 'done', text });
});

test.each([
  'I used Write to make a.txt, and Bash to test it.',
  `The parser now handles \`<tool_call>\` and \`${CALL}\`.`,
  `The log says:\n> <tool_call>${CALL}</tool_call>`,
  fenced('{"name": "shell", "version": "1.0.0", "scripts": {"test": "node --test"}}'),
  fenced('{"mcpServers": {"docs": {"command": "npx", "args": ["docs-server"]}}}'),
  `Read the reply of GET /notes/1, or Wait for it:\n${fenced('{"id": "1", "text": "milk"}')}`,
  fenced('fetch({"url": base});\nlist(key=len)', 'js'),
  fenced('<list>\n<item>milk</item>\n</list>', 'xml'),
  fenced('npm test', 'sh'),
  'The function now returns Promise<ToolCall> instead of any.',
  fenced('<ToolCall call={c} />\n<Edit>\n<SimpleForm/>', 'jsx'),
  fenced('{"name": "worker", "arguments": ["--port", "3"]}'),
  fenced('{"action": "list", "params": {"page": 1}}'),
])('this is an answer: %j', (text) => {
  expect(callInText(text, TOOLS)).toBeUndefined();
});

test('a call in the text is not run, and the model is told so and makes it', async () => {
  const { server, read, agent } = await play(byAgent({ root: [fenced(CALL), write('a.txt', 'real')] }), {
    ...ALONE,
    config: { models: { 'custom/scripted': { tool_calls: 'native' } } },
  });
  expect(server.turns[1].news).toContain('Nothing ran');
  expect([read('a.txt'), agent('root').status]).toEqual(['real', 'done']);
});

test('a model that never makes its call fails the command, which says that nothing was done', async () => {
  const { swarm, modelFlags, exists, server } = await setUp(() => fenced(CALL));
  const { code, stderr } = await swarm('run', 'Make a.txt', '--budget', '0', '--mode', 'auto', ...modelFlags);
  expect([code, exists('a.txt'), server.turns.length]).toEqual([1, false, 3]);
  expect(stderr).toMatch(/kept writing its tool calls as text[^]*No agent wrote a file or ran a command/);
});

test('a call in the text is noticed while children work, too', async () => {
  const missed = fenced('{"name": "DelegateTask", "arguments": {"task": "More."}}');
  const { server } = await start(byAgent({ root: [delegate('kid'), missed, hang], kid: [hang] }));
  await expect.poll(() => server.turnsOf('root')[2]?.news).toContain('Nothing ran');
});

test('a run that only claims to have worked says that nothing was done', async () => {
  const { swarm, modelFlags } = await setUp(() => 'I have made a.txt.');
  expect((await swarm('run', 'Make a.txt', ...modelFlags)).stderr).toContain('No agent wrote a file or ran a command.');
});

test.each(['', 'It is al'])('after a reply cut off at "%s", the agent goes on', async (text) => {
  const { server, events, read } = await play(
    byAgent({ root: [{ text, finish: 'length' }, write('a.txt'), 'Made.'] }),
    ALONE,
  );
  expect(server.turns[1].news).toContain('reached the output limit');
  expect([read('a.txt'), lastEnd(events)]).toMatchObject(['new\n', { status: 'done', text: 'Made.' }]);
});

test('an agent whose every reply is cut off ends at its limit', async () => {
  const { events, server } = await play(({ tools }) => (tools.length > 0 ? { finish: 'length' } : 'Nothing yet.'));
  expect(lastEnd(events)).toMatchObject({
    status: 'limit',
    text: expect.stringMatching(/output limit[^]*Nothing yet/),
  });
  expect(server.turns).toHaveLength(5);
});

test.each([
  ['one call', () => call('Glob', { pattern: '*' }), 10],
  ['two calls in turn', (step) => call('Glob', { pattern: step % 2 ? '*.a' : '*.b' }), 20],
  ['a command that prints its time', () => bash('echo "ok in $RANDOM ms"'), 10],
  ['a command with long output', () => bash('seq 1 30000'), 10],
  ['a call with a new remark each time', (step) => call('Bash', { command: 'true', description: `try ${step}` }), 10],
])('going round on %s gets advice, and then ends the agent', async (_, next, calls) => {
  const { results, agent } = await play(({ tools, step }) => (tools.length > 0 ? next(step) : 'Stuck.'), ALONE);
  expect(results('root').find(({ text }) => text.includes('same call')).text).toContain('this same result 3 times');
  expect([results('root').length, agent('root').status]).toEqual([calls, 'limit']);
});

test('the same check after each new edit is no repetition', async () => {
  const { results, agent } = await play(
    ({ step }) => (step < 12 ? [write('a.txt', `version ${step}`), call('Glob', { pattern: '*' })] : 'Done.'),
    ALONE,
  );
  expect(results('root').filter(({ text }) => text.includes('same call'))).toEqual([]);
  expect(agent('root').status).toBe('done');
});

test('a command that fails in new words each time is making progress', async () => {
  const { results, agent } = await play(
    ({ step }) => (step < 12 ? bash('echo x >> n; wc -l n; exit 1') : 'Done.'),
    ALONE,
  );
  expect(results('root').filter(({ text }) => text.includes('same call'))).toEqual([]);
  expect(agent('root').status).toBe('done');
});

test('a model that is held to a schema cannot go on with a tool that it is stuck on', async () => {
  const calls = ['Glob', 'Glob', 'Grep', 'Answer'].map((name) =>
    JSON.stringify({ name, arguments: name === 'Answer' ? { text: 'Done.' } : { pattern: 'x' } }),
  );
  const config = { models: { 'custom/scripted': { tool_calls: 'schema' } } };
  const { server } = await play(() => calls.shift(), { ...ALONE, config });
  const mayGlob = ({ body }) => JSON.stringify(body.response_format).includes('"Glob"');
  expect(server.turns.map(mayGlob)).toEqual([true, true, false, true]);
});
