import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import Ajv2020 from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { AgentRole } from '../../../src/definitions/config/backlog-config';
import { agentFor } from '../../../src/backlog/tickets/roles';
import { reduceSchema } from '../../../src/models/schemas/families';
import { submitResult } from '../../../src/tools/submit-result';
import { hang, setUp } from '../../support/harness';
import { ODD_SCHEMAS } from '../strict/odd-schemas';
import { RULES } from '../strict/request-rules';
import { anthropicSchema, geminiSchema, openAiSchema, otherSchema } from '../strict/schema-rules';
import { MODELS, strictServer, toolsIn } from '../strict/server';
import { called, connect, json, KEY, READ, result, says, user } from '../wire';

const AGENTS = readdirSync(new URL('../../../agents', import.meta.url), { recursive: true })
  .map(String)
  .filter((file) => file.endsWith('.md'));
const FAMILIES = { anthropic: anthropicSchema, openai: openAiSchema, gemini: geminiSchema, other: otherSchema };
const tool = (name: string, parameters: Record<string, unknown> = { ...READ.parameters }) => ({
  ...READ,
  name: `mcp__s__${name}`,
  parameters,
});

describe.each(MODELS)('%s', (model) => {
  test("takes every built-in agent's first three requests", async () => {
    const server = await strictServer(model, (answered) => {
      const read = (n: number) => ({ id: `call.${answered}:${n}`, name: 'Read', args: `{"file_path":"${n}.txt"}` });
      const broken = { id: `c${answered}`, name: 'no such tool', args: '{"a":' };
      return [
        { thought: 'Hm.', calls: [read(1), read(2)] },
        { thought: 'So.', text: 'Next.', calls: [broken] },
        { text: 'Fine.' },
      ][answered % 3];
    });
    const config = { model, providers: { [model.split('/')[0]]: { base_url: server.url, api_key_env: 'KEY' } } };
    const files = { '1.txt': 'One', '.swarm/skills/tidy/SKILL.md': '---\ndescription: Tidies.\n---\nTidy.' };
    const { host, open } = await setUp(hang, {
      config,
      files,
      trust: true,
      editor: { diagnostics: async () => [] } as never,
    });
    host.env.KEY = KEY;
    for (const file of AGENTS) {
      const [name, isRole] = [basename(file, '.md'), file.startsWith('backlog')];
      host.rootTools = isRole ? [submitResult(async () => undefined)] : [];
      const { run, agent } = await open({
        task: 'Look.',
        agent: isRole ? agentFor(host.project(), name as AgentRole) : name,
        budget: 3,
      });
      await run.settled();
      expect([file, agent('root').status, server.refusals]).toEqual([file, 'done', []]);
      await run.close();
    }
    expect(server.accepted).toHaveLength(AGENTS.length * 3);
    const offered = server.accepted.flatMap(toolsIn).map(({ name }) => name);
    expect(offered).toEqual(expect.arrayContaining(['DefineSubagent', 'SubmitResult', 'Bash', 'Skill']));
  });

  test('takes every odd schema at the first try', async () => {
    const { ask, refusals, accepted } = await strictServer(model);
    const tools = Object.entries(ODD_SCHEMAS).map(([name, schema]) => tool(name, schema));
    await ask({ tools });
    expect([refusals, toolsIn(accepted[0]).length]).toEqual([[], tools.length]);
    expect(JSON.stringify(accepted[0]).length).toBeLessThan(200_000);
  });
});

test.each(Object.entries(FAMILIES))('the %s test server refuses odd schemas as they come', (_, rule) => {
  const refused = ['union', 'types', 'arrays'].filter((name) => rule({ type: 'object', ...ODD_SCHEMAS[name] }));
  expect(refused).toEqual(['union', 'types', 'arrays']);
});

test('the test servers refuse a result without its call, and a call without its result', () => {
  const rule = RULES['llamacpp/qwen3'];
  const task = { role: 'user', content: 'Go.' };
  const call = { role: 'assistant', tool_calls: [{ id: 'a', function: { name: 'Read', arguments: '{}' } }] };
  expect(rule({ model: 'm', messages: [task, { role: 'tool', tool_call_id: 'a', content: '' }] })).toMatch(/preceding/);
  expect(rule({ model: 'm', messages: [task, call, task] })).toMatch(/did not have response/);
});

const { schema: anySchema } = fc.letrec((tie) => {
  const name = fc.constantFrom('a', 'b', '$c', 'd[0]', '1', 'constructor', '__proto__');
  const list = fc.array(tie('schema'), { maxLength: 3 });
  const type = fc.constantFrom('string', 'integer', 'number', 'boolean', 'object', 'array', 'null', 'int');
  const keywords = {
    type: fc.oneof(type, fc.array(type, { maxLength: 3 })),
    properties: fc.dictionary(name, tie('schema'), { maxKeys: 3 }),
    $defs: fc.dictionary(name, tie('schema'), { maxKeys: 2 }),
    required: fc.array(name, { maxLength: 2 }),
    items: fc.oneof(tie('schema'), list),
    additionalProperties: tie('schema'),
    anyOf: list,
    oneOf: list,
    allOf: list,
    $ref: fc.constantFrom('#', '#/$defs/a', '#/properties/b', '#/%'),
    enum: fc.array(fc.jsonValue({ maxDepth: 1 }), { maxLength: 3 }),
    description: fc.constant('Words'),
    pattern: fc.constantFrom('\\p{L}', '^a$', '('),
    minLength: fc.constantFrom(-1, 1, 'x'),
  };
  const entry = fc.oneof(...Object.entries(keywords).map(([key, value]) => fc.tuple(fc.constant(key), value)));
  return {
    schema: fc.oneof(
      { maxDepth: 4, depthIdentifier: 'schema' },
      fc.constantFrom(true, false, {}, null, { type: 'string' }),
      { weight: 9, arbitrary: fc.array(entry, { minLength: 1, maxLength: 4 }).map(Object.fromEntries) },
    ),
  };
});

test.each(Object.entries(FAMILIES))('any schema is reduced to one that %s takes', (family, rule) => {
  const property = fc.property(anySchema, anySchema, (top, inner) => {
    const schema = { allOf: [{ properties: { x: inner, y: { type: 'string' } } }, top] };
    expect(rule(JSON.parse(JSON.stringify(reduceSchema(schema, family as never))))).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each(['anthropic', 'openai', 'other'] as const)('%s is still told what the arguments are', (family) => {
  const fits = (name: string, value: object) =>
    new Ajv2020({ strict: false }).validate(reduceSchema(ODD_SCHEMAS[name], family), value);
  expect(
    [{ kind: 'id', id: 1 }, { kind: 'url', url: 'u' }, { kind: 'other' }, {}].map((one) => fits('union', one)),
  ).toEqual([true, true, false, false]);
  const trees = [{ name: 'a', children: [{ name: 'b', children: [] }] }, { name: 1 }];
  expect(trees.map((tree) => fits('cycle', { tree }))).toEqual([true, false]);
  expect(Object.keys(reduceSchema(ODD_SCHEMAS.intersection, family).properties).sort()).toEqual(['a', 'b']);
  expect(reduceSchema(ODD_SCHEMAS.eitherRequired, family).description).toBe('Give one of: id; url.');
  expect(reduceSchema(ODD_SCHEMAS.patterns, family).properties.p0.description).toContain('\\p{L}');
});

test('names and values that Gemini cannot take are translated there and back', async () => {
  const schema = {
    type: 'object',
    properties: {
      $top: { type: 'integer' },
      rows: { type: 'array', items: { properties: { 'a-b': { type: 'object' } } } },
    },
  };
  const written = JSON.stringify({ _top: 1, rows: [{ a_b: '{"x":1}' }] });
  const { ask, accepted } = await strictServer('gemini/gemini-3-flash', () => ({
    calls: [{ id: 'a', name: 'mcp__s__t', args: written }],
  }));
  const tools = [tool('t', schema)];
  const { message } = await ask({ tools });
  expect(JSON.parse(message.calls[0].arguments)).toEqual({ $top: 1, rows: [{ 'a-b': { x: 1 } }] });
  await ask({ tools, messages: [user('Go.'), message, result('a')] });
  expect(accepted[1].messages[2].tool_calls[0].function.arguments).toBe(written);
});

const refusing = (complaint: (index: number) => object) => (response, seen) => {
  const index = toolsIn(seen.body).findIndex(({ name }) => name === 'mcp__s__bad');
  return (index < 0 ? says('Hi') : json(400, { error: complaint(index) }))(response, seen);
};
const namesIn = ({ body }) => toolsIn(body).map(({ name }) => name.replace('mcp__s__', ''));

test.each([
  ['by name', () => ({ message: "Invalid schema for function 'mcp__s__bad': no." })],
  ['by position', (index) => ({ message: `tools.${index}.custom.input_schema: JSON schema is invalid` })],
  [
    'as Gemini does',
    (index) => ({ message: `GenerateContentRequest.tools[0].function_declarations[${index}].parameters: no` }),
  ],
  ['in a field of its own', (index) => ({ message: 'Too deep.', param: `tools[${index}].parameters` })],
])('an MCP tool that is refused %s is left out from then on', async (_, complaint) => {
  const { ask, requests } = await connect('custom/m', [refusing(complaint)]);
  const tools = [READ, tool('bad_not'), tool('bad'), tool('good')];
  expect((await ask({ tools })).omissions).toEqual([expect.stringMatching(/mcp__s__bad is left out/)]);
  await ask({ tools });
  expect(requests.slice(1).map(namesIn)).toEqual(Array(2).fill(['Read', 'bad_not', 'good']));
});

test('a refusal that names no tool is narrowed down to the one, while every request gets its reply', async () => {
  const { ask, requests } = await connect('custom/m', [refusing(() => ({ message: 'JSON schema conversion failed' }))]);
  const tools = [READ, ...['a', 'b', 'c', 'd', 'bad', 'e', 'f'].map((name) => tool(name))];
  for (let turn = 0; turn < 5; turn++) await ask({ tools });
  expect(namesIn(requests.at(-1))).toEqual(['Read', ...'abcdef']);
});

test.each([
  ["one of Swarm's own tools", 'tools.0.custom.input_schema: JSON schema is invalid'],
  ['something else', 'Bad day'],
])('a refusal of %s fails the request and costs no tool', async (_, message) => {
  const { ask, requests } = await connect('custom/m', [json(400, { error: { message } })]);
  await expect(ask({ tools: [READ, tool('a')], messages: [user('Go.'), called('a'), result('a')] })).rejects.toThrow(
    message,
  );
  expect(requests).toHaveLength(1);
});

test.each(['openai/gpt-5.4', 'groq/openai/gpt-oss-120b'])(
  "%s gets as many tools as it takes, Swarm's own first",
  async (model) => {
    const { ask, accepted, refusals } = await strictServer(model);
    const { omissions } = await ask({ tools: [...Array.from({ length: 129 }, (_, n) => tool(`t${n}`)), READ] });
    expect([refusals.length, toolsIn(accepted[0]).length, toolsIn(accepted[0]).at(-1).name]).toEqual([1, 128, 'Read']);
    expect(omissions).toEqual([expect.stringMatching(/at most 128 tools.*: mcp__s__t127, mcp__s__t128\.$/)]);
  },
);
