import type { Receipt } from '../protocol/receipt';
import { agentOf, subtreeOf, type RunState } from '../protocol/state';
import { formatCost, formatTokens, totalTokens } from '../protocol/usage';
import { displayPath } from '../workspace/paths';
import type { Engine } from './engine';

const MOST_COMMANDS = 12;
const MOST_FILES = 30;
const LONGEST_COMMAND = 160;

export function receiptOf({ state, memory }: Pick<Engine, 'state' | 'memory'>, id: string): Receipt {
  const members = new Set(subtreeOf(state, id).map((member) => member.id));
  const files = new Map<string, Receipt['files'][number]>();
  for (const change of memory.changes) {
    if (change.undone || !members.has(change.agent)) continue;
    const path = displayPath(agentOf(state, change.agent).workspace, change.path);
    const { added = 0, removed = 0 } = files.get(path) ?? {};
    files.set(path, { path, added: added + change.added, removed: removed + change.removed });
  }
  const commands = [...members].flatMap((member) => memory.of(member).commands).sort((a, b) => a.order - b.order);
  return {
    files: [...files.values()],
    commands: commands
      .slice(-MOST_COMMANDS)
      .map(({ text, exitCode, agent }) => ({ text: text.slice(0, LONGEST_COMMAND).toWellFormed(), exitCode, agent })),
    earlierCommands: Math.max(0, commands.length - MOST_COMMANDS),
    usage: agentOf(state, id).subtreeUsage,
  };
}

export function formatReceipt(
  { files, commands, earlierCommands, usage }: Receipt,
  state: RunState,
  brief = false,
): string {
  const outcome = (exitCode: number | null) => (exitCode === null ? 'was killed' : `exit ${exitCode}`);
  const last = commands.at(-1);
  if (brief)
    return `Files changed: ${files.length}. ${last ? `Last command: ${outcome(last.exitCode)}.` : 'No commands.'}`;

  const listed = files.slice(0, MOST_FILES).map(({ path, added, removed }) => `${path} +${added} -${removed}`);
  if (files.length > MOST_FILES) listed.push(`${files.length - MOST_FILES} more`);
  const ran = commands.map(
    ({ text, exitCode, agent }) => `- ${agentOf(state, agent).name}: ${JSON.stringify(text)} ${outcome(exitCode)}`,
  );
  return [
    `Files changed with Write or Edit: ${listed.join(', ') || 'none'}.`,
    ran.length === 0
      ? 'Commands: none.'
      : `Commands${earlierCommands ? `, after ${earlierCommands} earlier ones` : ''}:`,
    ...ran,
    ...(last && last.exitCode !== 0 ? ['The last command FAILED.'] : []),
    `${formatTokens(totalTokens(usage))} tokens, ${formatCost(usage)}.`,
  ].join('\n');
}
