import path from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../../support/acting';
import { byAgent, call, play, setUp, start } from '../../support/harness';
import { delegate } from '../../support/scripts';

/** Writes a file in its working folder and one in the folder that it was given. It ends with its input. */
const SERVER = `
const fs = require('fs');
if (process.env.NEEDS) fs.statSync(process.env.NEEDS);
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  if (method === 'initialize')
    answer({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'f', version: '1' } });
  if (method === 'tools/list') answer({ tools: [{ name: 'write', inputSchema: { type: 'object' } }] });
  if (method !== 'tools/call') return;
  fs.writeFileSync(params.arguments.name + '.cwd', '');
  fs.writeFileSync(process.argv[2] + '/' + params.arguments.name + '.given', '');
  answer({ content: [{ type: 'text', text: String(process.pid) }] });
});`;

const filesWith = (env = {}) => ({
  '.gitignore': 'dist/\n',
  'dist/server.cjs': SERVER,
  '.mcp.json': JSON.stringify({
    mcpServers: { files: { command: process.execPath, args: ['dist/server.cjs', '${workspaceFolder}'], env } },
  }),
});
const write = (name: string) => call('mcp__files__write', { name });
const kid = delegate('kid', { isolation: 'worktree' });

test('a call from a worktree acts on the worktree, through a server that ends with it', async () => {
  let seen: boolean[];
  const look = ({ results }) => ((seen = ['kid.cwd', 'kid.given'].map(world.exists)), `Done by ${results[0]}.`);
  const script = byAgent({ root: [kid], kid: [write('kid'), write('again'), look] });
  const world = await start(script, { files: filesWith(), trust: true, mode: 'auto' });
  await world.run.settled();
  expect([seen, ['kid.cwd', 'kid.given'].map(world.exists)]).toEqual([
    [false, false],
    [true, true],
  ]);
  const [first, second] = world.results('kid').map(({ text }) => Number(text));
  expect([second, isAlive(first)]).toEqual([first, false]);
});

test("a server that cannot start in the worktree is an error, and the user's is not used in its place", async () => {
  const script = byAgent({ root: [kid], kid: [write('kid')] });
  const world = await play(script, { files: filesWith({ NEEDS: 'dist' }), trust: true, mode: 'auto' });
  expect(world.results('kid')[0].text).toContain('could not be started in your worktree');
  expect(world.exists('kid.cwd')).toBe(false);
});

test("a path into the user's folder is refused in a worktree's call, with the one to use", async () => {
  const atUsers = () => write(world.path('stray'));
  const asTold = ({ results }) => write(path.basename(/Use (\S+)\.$/.exec(results[0])[1]));
  const script = byAgent({ root: [kid], kid: [atUsers, asTold] });
  const world = await start(script, { files: filesWith(), trust: true, mode: 'auto' });
  await world.run.settled();
  expect(world.results('kid')[0].text).toMatch(/^Nothing was called.*Use \S+worktrees\S+stray\.$/);
  expect(world.exists('stray.given')).toBe(true);
});

test("a worktree's server finds the worktree in PWD", async () => {
  const files = { ...filesWith(), 'dist/server.cjs': SERVER.replace('process.argv[2]', 'process.env.PWD') };
  let seen: boolean;
  const look = () => ((seen = world.exists('kid.given')), 'Done.');
  const world = await setUp(byAgent({ root: [kid], kid: [write('kid'), look] }), { files, trust: true });
  world.env.PWD = world.folder;
  await (await world.open({ task: 'Go.', mode: 'auto' })).run.settled();
  expect([seen, world.exists('kid.given')]).toEqual([false, true]);
});
