import { expect, test } from 'vitest';
import { ODD_SCHEMAS } from '../../models/strict/odd-schemas';
import { json, serve } from '../../models/wire';
import { byAgent, call, play } from '../../support/harness';
import type { Script } from '../../support/model-server';

/** Runs `build` with an MCP server that lists these tools as they are, and echoes each call's arguments. */
async function playWith(tools: unknown[], script: Script) {
  const { url } = await serve((response, seen) => {
    const { id, method, params } = seen.body;
    if (id === undefined) return response.writeHead(seen.body ? 202 : 405).end();
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 's', version: '1' },
      },
      'tools/list': { tools },
      'tools/call': { content: [{ type: 'text', text: JSON.stringify(params?.arguments) }] },
    }[method];
    return json(200, { jsonrpc: '2.0', id, result })(response, seen);
  });
  const played = await play(script, { config: { mcp_servers: { s: { url } } }, agent: 'build', mode: 'auto' });
  return { ...played, notes: played.events.flatMap((event) => (event.type === 'agent.note' ? event.text : [])) };
}

const plain = { type: 'object', properties: {} };

test('an odd tool costs at most itself, with a note', async () => {
  const tools = [
    { name: 'output', inputSchema: plain, outputSchema: { type: 'object', properties: { a: { $ref: '#/gone' } } } },
    { name: 'bare', description: null, annotations: 7 },
    { name: 'list', inputSchema: { type: 'array' } },
    { name: 'task', inputSchema: plain, execution: { taskSupport: 'required' } },
    { name: 'a.b', inputSchema: plain },
    { name: 'a/b', inputSchema: plain },
    { inputSchema: plain },
    null,
  ];
  const { server, notes, results } = await playWith(tools, byAgent({ root: [call('mcp__s__output')] }));
  expect(server.turns[0].tools.filter((name) => name.startsWith('mcp__'))).toEqual([
    'mcp__s__output',
    'mcp__s__bare',
    'mcp__s__a_b',
  ]);
  expect(notes).toEqual(
    [/list.*not an object/, /task.*background/, /a\/b.*already/, /no name/, /^A tool/].map((one) =>
      expect.stringMatching(one),
    ),
  );
  expect(results('root')).toMatchObject([{ text: '{}' }]);
});

test("a tool that the provider refuses is noted once in the agent's log, and the run goes on", async () => {
  const replies = byAgent({ root: [call('mcp__s__good')] });
  const { notes, agent, results } = await playWith([{ name: 'bad' }, { name: 'good' }], (turn) => {
    if (!turn.tools.includes('mcp__s__bad')) return replies(turn);
    return void json(400, { error: { message: "Invalid schema for function 'mcp__s__bad'" } })(
      turn.response,
      undefined,
    );
  });
  expect([agent('root').status, results('root')[0].text]).toEqual(['done', '{}']);
  expect(notes).toEqual([expect.stringMatching(/mcp__s__bad is left out.*Invalid schema/)]);
});

const typed = {
  type: 'object',
  properties: {
    n: { type: 'integer' },
    on: { type: 'boolean' },
    ids: { type: 'array', items: { type: 'number' } },
    id: { type: ['string', 'number'] },
    rows: {
      type: 'array',
      items: { type: 'object', properties: { at: { type: 'number' } }, additionalProperties: false },
    },
    parent: { type: ['string', 'null'] },
    assignee: { type: ['string', 'null'] },
    anything: {},
  },
  required: ['parent'],
};

const loop = {
  type: 'object',
  properties: { a: { $ref: '#/$defs/a' }, n: { type: 'integer' } },
  $defs: { a: { anyOf: [{ $ref: '#/$defs/a' }, { type: 'string' }] } },
};

test('arguments are checked against the whole schema, and arrive as the server declared them', async () => {
  const cases: [tool: string, args: object, outcome: object | RegExp][] = [
    [
      'typed',
      { n: '3', on: 'false', ids: '[1, "2"]', id: '007', rows: '[{"at":"1.5"}]', parent: null },
      { n: 3, on: false, ids: [1, 2], id: '007', rows: [{ at: 1.5 }], parent: null },
    ],
    [
      'typed',
      { parent: 'p', assignee: null, anything: null, n: null, other: null, rows: [{ at: null, other: null }] },
      { parent: 'p', assignee: null, anything: null, rows: [{}] },
    ],
    ['typed', {}, /required property 'parent'/],
    ['loop', { a: 'x' }, { a: 'x' }],
    ['loop', { a: 'x', n: 'three' }, /\nn must be integer/],
    ['typed', { n: 'three' }, /\nn must be integer/],
    ['typed', { dry_run: true }, /no parameter dry_run/],
    ['typed', { rows: [{ when: 1 }] }, /no parameter rows.0.when/],
    ['union', { kind: 'id', id: '4' }, { kind: 'id', id: 4 }],
    ['union', { kind: 'id', url: 'u' }, /required property 'id'/],
    ['eitherRequired', { id: 'a', url: 'b' }, /exactly one/],
    ['patterns', { p0: 'né' }, { p0: 'né' }],
    ['patterns', { p0: '1' }, /p0 must match/],
    ['cycle', { tree: { children: [{ children: [{ name: 1 }] }] } }, /tree.children.0.children.0.name must be string/],
    ['unresolved', { a: [1] }, { a: [1] }],
    ['arrays', { old: ['a', 2] }, /old.1 must be string/],
    ['types', { a: 1 }, /a must be string/],
    ['names', { _filter: 'x', ghost: 1, page_size__2: 5 }, { $filter: 'x', ghost: 1, 'page[size]': 5 }],
    ['empty', { free: 1 }, { free: 1 }],
  ];
  const schemas = Object.entries({ ...ODD_SCHEMAS, typed, loop }).map(([name, inputSchema]) => ({ name, inputSchema }));
  const script = byAgent({ root: [cases.map(([name, args]) => call(`mcp__s__${name}`, args))] });
  const { results, notes } = await playWith(schemas, script);
  expect(results('root').map(({ text, isError }) => (isError ? text : JSON.parse(text)))).toEqual(
    cases.map(([, , outcome]) => (outcome instanceof RegExp ? expect.stringMatching(outcome) : outcome)),
  );
  expect(notes).toEqual([]);
});
