import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { toolsNamed } from '../../../src/definitions/rules/tool-spellings';
import { act, cast, rule, TOOLS } from '../../support/acting';
import { call } from '../../support/harness';
import { delegate, write } from '../../support/scripts';

const FILES = { 'a.ts': 'export const total = 1;\n', 'src/b.ts': '\uFEFFuse(total);\r\nuse(total);\n' };
const tools = [...TOOLS, 'LSP', 'RenameSymbol'];
const AT = { file_path: 'a.ts', line: 1, symbol: 'total' };
const references = (more = {}) => call('LSP', { operation: 'findReferences', ...AT, ...more });
const rename = (more = {}) => call('RenameSymbol', { ...AT, new_name: 'sum', ...more });

/** Stands in for the editor's servers: every `total` in the folders that it has opened files of is one symbol. */
function editorWith(unsaved?: string) {
  const folders = new Set<string>();
  const uses = async () =>
    [...folders].flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => name.endsWith('.ts'))
        .flatMap((name) => {
          const file = path.join(folder, name);
          const lines = readFileSync(file, 'utf8').replace('\uFEFF', '').split('\n');
          return lines.flatMap((text, line) =>
            [...text.matchAll(/total/g)].map(({ index }) => ({ file, line, character: index })),
          );
        }),
    );
  const languageServers = {
    open: async (texts) => ([...texts.keys()].forEach((file) => folders.add(path.dirname(file))), []),
    locations: async (kind, at) => (kind === 'definition' ? [at] : uses()),
    documentSymbols: async () => [],
    workspaceSymbols: async (name) => (await uses()).map((place) => ({ ...place, name, kind: 'constant' })),
    renameEdits: async (_, text) =>
      (await uses()).map((start) => ({
        file: start.file,
        start,
        end: { ...start, character: start.character + 5 },
        text,
      })),
  };
  return { languageServers, hasUnsavedEdits: (file: string) => path.basename(file) === unsaved };
}

const setting = (more = {}) => ({ files: FILES, editor: editorWith(), agents: { root: { tools } }, ...more });
const contents = (folder: string) =>
  Object.fromEntries(Object.keys(FILES).map((name) => [name, readFileSync(path.join(folder, name), 'utf8')]));
const WAIT = call('Wait');

test('results obey read rules, mask secrets and are bounded', async () => {
  const files = {
    ...FILES,
    '.env': 'API_KEY=k8Hq2LmZx94TtRw7Vb31\n',
    'hidden.ts': 'total; // private\n',
    'key.ts': `total('k8Hq2LmZx94TtRw7Vb31');\ntotal('${'x'.repeat(225)}k8Hq2LmZx94TtRw7Vb31');\n`,
    'z.ts': 'total;\n'.repeat(300),
  };
  const agents = { root: { tools, rules: [rule('read', 'hidden.ts', 'deny')] } };
  const search = call('LSP', { operation: 'workspaceSymbol', query: 'total' });
  const { texts, folder } = await act(
    [references(), search, references({ file_path: 'hidden.ts' }), rename()],
    setting({ files, agents }),
  );
  expect(texts[0]).toMatch(/^a.ts:1: export const total = 1;\nkey.ts:1: .*secret:[^]*\[Cut: 200 of 305/);
  expect(texts[0] + texts[1]).not.toMatch(/hidden|private|k8Hq/);
  expect(texts.slice(2)).toEqual([expect.stringMatching(/^Permission denied/), expect.stringMatching(/^Permission d/)]);
  expect(contents(folder)).toEqual(FILES);
});

test('a wrong place is answered with the right ones', async () => {
  const files = { ...FILES, 'c.ts': '\n\ntotal = cart.total;\n' };
  const inC = (more) => references({ file_path: 'c.ts', ...more });
  const { texts } = await act(
    [inC({}), inC({ line: 3 }), inC({ line: 3, symbol: null, character: 15 }), rename({ new_name: 'a b' })],
    setting({ files }),
  );
  expect(texts[0]).toContain('The nearest that do: 3.');
  expect(texts[1]).toContain('line 3, character 1; line 3, character 14');
  expect(texts[2]).toContain('c.ts:3: total = cart.total;');
  expect(texts[3]).toContain('Give just the new name');
});

test('a rename has one card with its diff, is in the receipt, and can be undone', async () => {
  const { run, answer, results, folder } = await cast({ root: [rename(), write('a.ts')] }, setting({ mode: 'ask' }));
  expect(JSON.stringify(await answer({ kind: 'once' }))).toMatch(/\+export const sum.*\+\+\+ src\/b.ts/);
  await run.settled();
  expect(contents(folder)).toEqual({ 'a.ts': 'export const sum = 1;\n', 'src/b.ts': '\uFEFFuse(sum);\r\nuse(sum);\n' });
  expect(results('root')[1].text).toContain('you have not seen all of it');
  expect(run.receipt('a0').files.map((file) => file.path)).toEqual(['a.ts', 'src/b.ts']);
  await run.send({ type: 'undo', agent: 'a0' });
  expect(contents(folder)).toEqual(FILES);
});

test('a rename changes nothing if a file changes while its card waits', async () => {
  const { run, answer, prompts, results, folder } = await cast({ root: [rename()] }, setting({ mode: 'ask' }));
  await expect.poll(() => prompts().length).toBe(1);
  writeFileSync(path.join(folder, 'src/b.ts'), 'mine(total);\n');
  await answer({ kind: 'once' });
  await run.settled();
  expect(results('root')[0].text).toContain('has changed since');
  expect(contents(folder)).toEqual({ ...FILES, 'src/b.ts': 'mine(total);\n' });
});

test('unsaved edits stop a rename, and their lines are not given', async () => {
  const files = { ...FILES, 'c.ts': 'total;\n' };
  const { texts, folder } = await act([rename(), references()], setting({ files, editor: editorWith('c.ts') }));
  expect(texts[0]).toMatch(/^Nothing was changed.*unsaved edits/);
  expect(texts[1]).toContain('c.ts: [The user has unsaved edits');
  expect(contents(folder)).toEqual(FILES);
});

test.each([
  [{ files: ['a.ts'] }, /^Nothing was changed.*src\/b.ts is outside the files that you were given/],
  [{ readonly: true }, /^You do not have the tool RenameSymbol\. Your tools: .*LSP/],
])('a child with %o cannot rename', async (more, text) => {
  const { run, results, folder } = await cast(
    { root: [[delegate('kid', more), WAIT]], kid: [rename()] },
    setting({ mode: 'auto', budget: 1 }),
  );
  await run.settled();
  expect(results('kid')[0].text).toMatch(text);
  expect(contents(folder)).toEqual(FILES);
});

test("an agent in a worktree neither sees nor changes its parent's files", async () => {
  const { run, results, folder } = await cast(
    { root: [references(), [delegate('kid', { isolation: 'worktree' }), WAIT]], kid: [references(), rename()] },
    setting({ mode: 'auto', budget: 1 }),
  );
  await run.settled();
  const [found, renamed] = results('kid').map(({ text }) => text);
  expect(found.match(/^\S+/gm)).toEqual(['a.ts:1:', 'src/b.ts:1:', 'src/b.ts:2:', '[3']);
  expect(renamed).toContain('outside your working folder');
  expect(contents(folder)).toEqual(FILES);
});

test('the tools are offered only with an editor, and under other products’ names', async () => {
  const { texts } = await act([references(), rename()], setting({ editor: undefined }));
  expect(texts).toEqual(['LSP', 'RenameSymbol'].map((name) => expect.stringContaining(`not have the tool ${name}`)));
  expect(['lsp', 'search/usages', 'edit/rename'].map(toolsNamed)).toEqual([['LSP'], ['Grep', 'LSP'], ['RenameSymbol']]);
});
