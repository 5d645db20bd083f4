import { expect, test } from 'vitest';
import { endingOf, failureOf } from '../../../src/extension/models/editor/failures';
import { isUnknownModel } from '../../../src/models/explain';
import { Gateway } from '../../../src/models/gateway';
import { ModelSettings } from '../../../src/models/settings';
import { READ, user } from '../../models/wire';

const thrown = (message: string, marks = {}) => Object.assign(new Error(message), marks);
const response = (status: number, error: object) => thrown(`Request Failed: ${status} ${JSON.stringify({ error })}`);

test.each([
  ['credit', thrown('Ihr Kontingent ist aufgebraucht.', { name: 'ChatQuotaExceeded' })],
  ['credit', thrown('The monthly quota is used up.', { code: 'Blocked' })],
  ['rate', thrown('Sorry, please wait a moment.', { name: 'ChatRateLimited' })],
  ['rate', thrown('The extension has been temporarily blocked due to making too many requests.', { code: 'Blocked' })],
  ['auth', thrown('', { code: 'NoPermissions' })],
  ['overflow', thrown('Message exceeds token limit.')],
  ['overflow', thrown('No lowest priority node found (path: a)')],
  ['overflow', response(400, { message: 'Too big', code: 'model_max_prompt_tokens_exceeded' })],
  ['request', thrown('Response got filtered.')],
  ['request', thrown('Filtered by Responsible AI Service\n\n{}')],
  ['request', thrown('Cannot have more than 128 tools per request.')],
  ['request', thrown('LanguageModelChatToolMode.Required is not supported with more than one tool')],
  ['request', response(400, { message: 'Bad Request' })],
  ['transient', thrown('Server error: 502')],
  ['transient', thrown('Response contained no choices.')],
])('it is %s: %s', (kind, error) => {
  const failure = failureOf(error, 'Sonnet');
  expect([failure.kind, isUnknownModel(failure), endingOf(error)]).toEqual([kind, false, undefined]);
  expect(failure.message).toContain(kind === 'request' ? error.message : 'Sonnet');
});

test.each([thrown('', { code: 'NotFound' }), response(400, { message: 'No.', code: 'model_not_supported' })])(
  'an agent can fall back from a model that is not offered: %s',
  (error) => expect(isUnknownModel(failureOf(error, 'Opus'))).toBe(true),
);

test("Copilot's limit of 128 tools costs only the last MCP tools", async () => {
  const sent: string[][] = [];
  const complete = async ({ tools }) => {
    sent.push(tools.map(({ name }) => name));
    if (tools.length > 128) throw failureOf(thrown('Cannot have more than 128 tools per request.'), 'GPT-5');
    return { message: { role: 'assistant' as const, text: 'Done.', calls: [] }, truncated: false };
  };
  const gateway = new Gateway({
    settings: () => ModelSettings.parse({}),
    env: {},
    providers: { editor: { complete } },
  });
  const tools = [READ, ...Array.from({ length: 130 }, (_, index) => ({ ...READ, name: `mcp__big__t${index}` }))];
  const ignore = () => undefined;
  const listeners = { onText: ignore, onRestart: ignore, onDelay: ignore, onAttemptEnd: ignore, admit: ignore };
  const { omissions } = await gateway.call(
    { model: 'editor/copilot/gpt-5', system: '', tools, messages: [user('Go.')] },
    { ...listeners, signal: new AbortController().signal, urgent: true },
  );
  expect(sent.map(({ length }) => length)).toEqual([131, 128]);
  expect(omissions).toEqual([expect.stringContaining('mcp__big__t129')]);
});
