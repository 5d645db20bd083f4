import { expect, test } from 'vitest';
import { readRules } from '../../src/definitions/rules/rules';
import { act } from '../support/acting';
import { call } from '../support/harness';

const todo = call('TodoWrite', { todos: [{ content: 'Plan', status: 'pending' }] });
const agents = { root: { tools: ['TodoWrite', 'Read'] } };
const resultUnder = async (permission: string) =>
  (await act([todo], { agents, files: { '.swarm/config.yaml': `permission: ${permission}\n` } })).results[0];

test.each([
  ['{ TodoWrite: deny }', /Denied by the project's configuration \(todowrite/],
  ['{ deny: [write_todos] }', /Denied by the project's configuration/],
  ['{ TodoWrite: ask }', /needs approval/],
])('the rule %s holds for a tool that lists no access', async (permission, text) => {
  expect(await resultUnder(permission)).toMatchObject({ isError: true, text: expect.stringMatching(text) });
});

test.each(["{ '*': ask }", '{ AskUser: deny }'])('the rule %s leaves such a tool alone', async (permission) => {
  expect((await resultUnder(permission)).isError).toBeFalsy();
});

test('a pattern for a tool that takes none is a problem', () => {
  const read = () => readRules({ deny: ['Diagnostics(src/**)'] }, { line: 1, warn: () => undefined });
  expect(read).toThrow('A rule is about every call of this tool');
});
