import { expect, test } from 'vitest';
import { endingOf, failureOf } from '../../src/extension/models/editor/failures';
import { isUnknownModel } from '../../src/models/explain';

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
  expect(failure.message).toContain('Sonnet');
});

test.each([thrown('', { code: 'NotFound' }), response(400, { message: 'No.', code: 'model_not_supported' })])(
  'an agent can fall back from a model that is not offered: %s',
  (error) => expect(isUnknownModel(failureOf(error, 'Opus'))).toBe(true),
);
