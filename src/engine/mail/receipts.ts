import type { RanCommand, Receipt } from '../../protocol/receipt';
import { agentOf, ancestorsOf, subtreeOf, type AgentState, type RunState } from '../../protocol/state';
import { formatCost, formatTokens, totalTokens } from '../../protocol/usage';
import type { RecordedChange } from '../../protocol/work';
import { displayPath, isInside } from '../../workspace/paths/paths';
import type { Engine } from '../core/context';

const MOST_COMMANDS = 12;
const MOST_FILES = 30;
const LONGEST_COMMAND = 160;

const TEST_WORD =
  /(?:^|[\s/:_-])(?:tests?|pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|nextest|tox|check|verify)(?:$|[\s/:_-]|\.\w+(?:\s|$))|\.(?:test|spec)\.\w+/;
/** Programs that mention tests without running them. */
const BYSTANDER =
  /^(?:test|\[+|cd|ls|cat|head|tail|grep|rg|find|sed|wc|diff|echo|printf|git|mkdir|touch|rm|cp|mv|chmod|which)(?:\s|$)/;
/** A pipe, `||` or `;` after which the line's exit code is another command's. */
const HIDES_EXIT_CODE = /[|;\n]\s*\S/;

export function receiptOf({ state, memory }: Pick<Engine, 'state' | 'memory'>, id: string): Receipt {
  const team = subtreeOf(state, id);
  const members = new Set(team.map((member) => member.id));
  const files = new Map<string, Receipt['files'][number]>();
  for (const change of memory.work.changes.values()) {
    if (change.undone || !members.has(change.agent)) continue;
    const path = shownPath(state, change);
    const { added = 0, removed = 0 } = files.get(path) ?? {};
    files.set(path, { path, added: added + change.added, removed: removed + change.removed });
  }
  const commands = [...members].flatMap((member) => memory.of(member).commands).sort((a, b) => a.order - b.order);
  const failed = failedTests(commands);
  const hasUnmergedWork = ({ id }: AgentState) =>
    memory.work.worktrees.has(id) && !memory.work.worktrees.get(id)?.merged;
  const unmerged = team.filter(hasUnmergedWork).map((owner) => ({ agent: owner.id, path: owner.workspace }));
  return {
    files: [...files.values()],
    commands: latest(commands),
    earlierCommands: Math.max(0, commands.length - MOST_COMMANDS),
    ...(failed.length > 0 && { failedTests: latest(failed) }),
    ...(unmerged.length > 0 && { unmerged }),
    usage: agentOf(state, id).subtreeUsage,
  };
}

/** Relative to the checkout that the file is in, which after a merge is an ancestor's. */
function shownPath(state: RunState, { agent, path }: RecordedChange): string {
  const line = [agentOf(state, agent), ...ancestorsOf(state, agent)];
  return displayPath(line.find(({ workspace }) => isInside(workspace, path))?.workspace ?? state.summary.folder, path);
}

function latest(commands: RanCommand[]): RanCommand[] {
  const shown = (text: string) =>
    text.length > LONGEST_COMMAND ? `${text.slice(0, LONGEST_COMMAND - 1).toWellFormed()}…` : text;
  return commands.slice(-MOST_COMMANDS).map(({ text, exitCode, agent }) => ({ text: shown(text), exitCode, agent }));
}

/** Each agent's last test command, where that failed and the same command has not passed since. */
function failedTests(commands: RanCommand[]): RanCommand[] {
  const last = new Map<string, RanCommand>();
  for (const command of commands.filter(({ text }) => fromTestOn(text))) {
    last.delete(command.agent);
    if (command.exitCode !== 0) last.set(command.agent, command);
    else for (const [agent, { text }] of last) if (text === command.text) last.delete(agent);
  }
  return [...last.values()];
}

/** The line from its last part that looks like a test run. */
function fromTestOn(line: string): string | undefined {
  const parts = [...line.matchAll(/[^\s;|&(][^;|&\n]*/g)];
  const test = parts.findLast(([part]) => !BYSTANDER.test(part) && TEST_WORD.test(part));
  return test && line.slice(test.index);
}

export function formatReceipt(receipt: Receipt, state: RunState, brief = false): string {
  const { files, commands, earlierCommands, failedTests = [], unmerged = [], usage } = receipt;
  const last = commands.at(-1);
  if (brief) {
    return [
      `Files changed: ${files.length}.`,
      last ? `Last command: ${outcomeOf(last)}.` : 'No commands.',
      ...(failedTests.length > 0 ? ['Tests FAILED.'] : []),
      ...(unmerged.length > 0 ? ['NOT merged.'] : []),
    ].join(' ');
  }
  const nameOf = (agent: string) => agentOf(state, agent).name;
  const ran = (command: RanCommand) =>
    `${nameOf(command.agent)}: ${JSON.stringify(command.text)} ${outcomeOf(command)}`;
  const listed = files.slice(0, MOST_FILES).map(({ path, added, removed }) => `${path} +${added} -${removed}`);
  if (files.length > MOST_FILES) listed.push(`${files.length - MOST_FILES} more`);
  return [
    `Files changed by file tools or a merge: ${listed.join(', ') || 'none'}.`,
    last ? `Commands${earlierCommands ? `, after ${earlierCommands} earlier ones` : ''}:` : 'Commands: none.',
    ...commands.map((command) => `- ${ran(command)}`),
    ...(last && last.exitCode !== 0 ? ['The last command FAILED.'] : []),
    ...failedTests.map((command) => `Tests FAILED when last run, by ${ran(command)}.`),
    ...unmerged.map(({ agent, path }) => `NOT merged: the worktree of ${nameOf(agent)}, ${path}.`),
    `${formatTokens(totalTokens(usage))} tokens, ${formatCost(usage)}.`,
  ].join('\n');
}

function outcomeOf({ text, exitCode }: RanCommand): string {
  if (exitCode === null) return 'was killed';
  const hidden = exitCode === 0 && !text.includes('pipefail') && HIDES_EXIT_CODE.test(fromTestOn(text) ?? '');
  return `exit ${exitCode}${hidden ? ' (of what follows the tests, not of the tests)' : ''}`;
}
