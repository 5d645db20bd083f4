import { expect, test } from 'vitest';
import { newAgentFile, saveAgentFile } from '../../../src/definitions/agents/agent-writer';
import { file, load, loadAgent, MAIN_TOOLS } from '../support';

const allBut = (...gone: string[]) => MAIN_TOOLS.filter((tool) => !gone.includes(tool));
const described = (header: string) => file(`description: Helps\n${header}`);

test.each([
  ['color: red', MAIN_TOOLS],
  ['tools: *', MAIN_TOOLS],
  ['tools: []', []],
  ['tools:', []],
  ['tools: teleport, mcp__maps__route', []],
  ['tools: constructor, toString', []],
  ['Tools: READ, grep', ['Read', 'Grep']],
  ['tools: Read Grep Bash(git log *)', ['Read', 'Grep', 'Bash']],
  ['tools: Bash Output, Read Me', []],
  ['tools:Write', ['Write']],
  ['tools:\n\t- view_file\n\t- run_command', ['Read', 'Bash']],
  ['tools: [“Read”, “Glob”]', ['Read', 'Glob']],
  ["tools: ['search', 'edit', 'web/fetch']", ['Glob', 'Grep', 'Write', 'Edit', 'WebFetch']],
  ["tools: ['execute/getTerminalOutput', 'files/*', 'files/write_file']", []],
  ['allowed-tools: Read', ['Read']],
  ['tools:\n  bash: no\n  webfetch: Off', allBut('Bash', 'WebFetch')],
  ['tools: { write: false }', allBut('Write', 'Edit')],
  ['tools: { write: false, edit: true, patch: false }', allBut('Write')],
  ['tools: { read: true, "*": false }', ['Read']],
  ['tools: Read, Bash\ndisallowed_tools: bash', ['Read']],
  ['disallowedTools: [Edit, NotebookEdit]', allBut('Write', 'Edit')],
  ['permission:\n  edit: Deny', allBut('Write', 'Edit')],
  ['permission:\n  write: deny\n  web_fetch: deny\n  task: deny', allBut('Write', 'WebFetch', 'DelegateTask')],
  ['permission:\n  "*": deny\n  grep: allow', ['Grep']],
  ['permission:\n  bash: { "*": deny, "ls *": allow }', MAIN_TOOLS],
  ['permission:\n  bash: { "ls *": allow, "*": deny }', allBut('Bash')],
  ['permission: deny\ntools: Bash(ls *)', []],
  ['permissions:\n  - { action: shell, resource: "*", effect: deny }', allBut('Bash')],
  ['permissions:\n  deny: [Bash]\n  allow: [Bash(ls)]', allBut('Bash')],
  ['permissionMode: Plan', allBut('Write', 'Edit')],
  ['readonly: YES\npermission: allow', allBut('Write', 'Edit')],
  ['commandExecutionPolicy: off', allBut('Bash')],
  [`tools: '{"bash": false}'`, allBut('Bash')],
  ['agents: []', allBut('DelegateTask')],
])('%j gives %j', (header, expected) => {
  const { agent } = loadAgent(described(header));
  expect(MAIN_TOOLS.filter((tool) => agent.tools.includes(tool))).toEqual(expected);
});

test.each([
  ['tools: [Read, Grep', /`tools` cannot be read/],
  ['tools: Read\nTools: Bash', /given twice/],
  ['tols: Read', /Write `tools`/],
  ['  tools: Read', /`tools` seems to be meant/],
  ['tools: Bash(git diff', /Tool\(pattern\)/],
  ['tools:\n  bash: maybe', /true or false for bash/],
  ['disallowedTools: Wirte', /Did you mean Write/],
  ['permission:\n  edit: never', /allow, ask or deny/],
  ['permission:\nedit: deny', /must be indented/],
  ['readonly: please', /true or false/],
  ['permissionMode: planning', /must be one of/],
  ['max_turns: many', /whole number/],
])('%j is refused, with its line and cause', (header, cause) => {
  const { agent, problems } = loadAgent(described(header));
  expect(agent).toBeUndefined();
  expect(problems).toMatchObject([{ severity: 'error', message: expect.stringMatching(cause) }]);
  expect([2, 3, 4]).toContain(problems[0].line);
});

const CLEAN = file(
  'name: Zoë Prüfer\ndescription: Prüft — liest nur\ntools:\n  - Read\nmaxTurns: 4',
  'One.\n\n---\n\nTwo.',
);

test.each([
  ['a BOM and CRLF', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['CR alone', CLEAN.replaceAll('\n', '\r')],
  ['blank lines first', `\n \n${CLEAN}`],
  ['tabs', CLEAN.replace('  - ', '\t- ').replace('name: ', 'name:\t')],
  ['spaces after the fence', CLEAN.replace('---\n', '--- \n')],
  ['no-break spaces', CLEAN.replace('  - ', '\u00a0\u00a0-\u00a0')],
  ['capitals in keys', CLEAN.replace('tools', 'TOOLS').replace('maxTurns', 'Max-Turns')],
])('a file saved with %s reads as the clean one does', (_, content) => {
  expect(loadAgent(content).agent).toMatchObject({
    name: 'Zoë Prüfer',
    description: 'Prüft — liest nur',
    tools: ['Read'],
    maxTurns: 4,
    prompt: 'One.\n\n---\n\nTwo.',
  });
});

test.each(['latin1', 'utf16le'] as const)('a file saved as %s is refused by name', (encoding) => {
  expect(loadAgent(Buffer.from(CLEAN, encoding)).problems[0].message).toMatch(/not UTF-8/);
});

test('a description that is not YAML loses neither its text nor the keys after it', () => {
  const description = 'Use when: tests fail.\nContext: a red build\nuser: "Why?"\nassistant: "Looking."';
  const { agent } = loadAgent(file(`description: ${description}\ntools: Grep\nmodel: Haiku`));
  expect(agent).toMatchObject({ description, tools: ['Grep'], model: 'fast' });
  expect(loadAgent(file('description: Fixes bug #12 only')).agent.description).toBe('Fixes bug #12 only');
});

test.each([
  ['model: pro', { model: 'strong' }],
  ['model: inherit', { model: undefined }],
  ['model: openai/GPT-x#high', { model: 'openai/GPT-x' }],
  ["model: ['Some Model 2 (copilot)', other]", { model: 'some-model-2' }],
  ['steps: "7"', { maxTurns: 7, mode: 'all' }],
  ['mainAgent: false', { mode: 'subagent' }],
  ['disable-model-invocation: true', { mode: 'primary' }],
  ['isolation: worktree', { isolation: 'worktree' }],
  ['tools: mcp__a, mcp_b_get, c/*', { tools: ['mcp__a__*', 'mcp__b__get', 'mcp__c__*'] }],
])('%j is read as %j', (header, expected) => {
  expect(loadAgent(described(header)).agent).toMatchObject(expected);
});

test('an unknown tool is a warning, and the agent still loads', () => {
  const { agent, problems } = loadAgent(described('tools: Read, teleport'));
  expect(agent.tools).toEqual(['Read']);
  expect(problems).toMatchObject([{ severity: 'warning', line: 3, message: expect.stringContaining('teleport') }]);
});

test.each([
  ['max_turn: 3', /did you mean `max_turns`/],
  ['mode: helper', /Write primary, subagent or all/],
  ['model: a/b\nModel: a/c', /given twice/],
])('%j loads with a warning', (header, message) => {
  expect(loadAgent(described(header)).problems).toMatchObject([
    { severity: 'warning', message: expect.stringMatching(message) },
  ]);
});

test('a denial is as broad as in its own product, and a plugin approves no edits through its mode', () => {
  const { project } = load({
    '.opencode/agent/one.md': described('permission:\n  edit: { "src/*.ts": deny }\n  bash: { "git push": deny }'),
    '~/.agents/plugins/kit/plugin.json': '{}',
    '~/.agents/plugins/kit/agents/two.md': described('permissionMode: acceptEdits'),
  });
  expect(project.agents.get('one').rules.map(({ pattern }) => pattern)).toEqual(['src/**/*.ts', 'git push *']);
  expect(project.agents.get('two').rules).toEqual([]);
});

test('a huge file and an alias bomb are refused, and the others load', () => {
  const levels = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`).join(', ')}]`);
  const { project } = load({
    '.claude/agents/bomb.md': described(['k0: &k0 [x, x]', ...levels].join('\n')),
    '.claude/agents/good.md': described(''),
    '.claude/agents/huge.md': file('description: Big', 'x'.repeat(1_100_000)),
  });
  expect(project.problems.map(({ message }) => message)).toEqual([
    expect.stringMatching(/aliases/),
    expect.stringMatching(/1 MB/),
  ]);
  expect(['bomb', 'good', 'huge'].filter((name) => project.agents.has(name))).toEqual(['good']);
});

test('a saved definition and the template load again as they were meant', () => {
  const { folder, reload } = load({}, { trust: true });
  const reviewer = reload().agents.get('reviewer');
  const path = saveAgentFile(folder, { ...reviewer, name: 'QA: "strict"', maxTurns: 3, model: 'fast' });
  newAgentFile(folder, 'My helper');
  const { agents, problems } = reload();
  expect(problems).toEqual([]);
  expect(agents.get('qa-strict')).toEqual({
    ...reviewer,
    name: 'QA: "strict"',
    maxTurns: 3,
    model: 'fast',
    source: 'project',
    path,
  });
  expect(agents.get('my-helper').tools).toEqual(['Read', 'Glob', 'Grep']);
  expect(() => newAgentFile(folder, 'my helper')).toThrow(/already exists/);
});

test.each(['Read, -Bash', '["*", "!Bash"]', 'All tools except Edit, Write'])('tools: %s is refused', (tools) => {
  const { agent, problems } = loadAgent(file(`description: A\ntools: ${tools}`));
  expect([agent, problems[0].message]).toEqual([undefined, expect.stringContaining('disallowedTools')]);
});

test.each([
  ['^(Edit|Write)$', ['edit', 'write']],
  ['Web.*', ['webfetch']],
  ['(Multi)?Edit', expect.arrayContaining(['edit'])],
])('a command’s hook that matches %s makes those calls ask', (matcher, subjects) => {
  const { project } = load({ '~/.claude/commands/one.md': file(`hooks: { PreToolUse: [{ matcher: "${matcher}" }] }`) });
  expect(
    project.commands
      .get('one')
      .limits.rules.filter(({ action }) => action === 'ask')
      .map(({ subject }) => subject),
  ).toEqual(subjects);
});
