import type { RanCommand, Receipt } from '../../protocol/receipt';
import { fromTestOn } from '../../protocol/receipt-text';
import { agentOf, lineageOf, subtreeOf, type AgentState, type RunState } from '../../protocol/state';
import type { RecordedChange } from '../../protocol/work';
import { displayPath, isInside } from '../../workspace/paths/paths';
import type { RunContext } from '../core/context';

const MOST_COMMANDS = 12;
const LONGEST_COMMAND = 160;

export function receiptOf({ state, engineState }: Pick<RunContext, 'state' | 'engineState'>, id: string): Receipt {
  const team = subtreeOf(state, id);
  const members = new Set(team.map((member) => member.id));
  const files = new Map<string, Receipt['files'][number]>();
  for (const change of engineState.work.changes.values()) {
    if (change.undone || !members.has(change.agent)) continue;
    const path = shownPath(state, change);
    const { added = 0, removed = 0 } = files.get(path) ?? {};
    files.set(path, { path, added: added + change.added, removed: removed + change.removed });
  }
  const commands = [...members].flatMap((member) => engineState.of(member).commands).sort((a, b) => a.order - b.order);
  const failed = failedTests(commands);
  const hasUnmergedWork = ({ id }: AgentState) =>
    engineState.work.worktrees.has(id) && !engineState.work.worktrees.get(id)?.merged;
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

/** A change's path relative to the checkout that the file is in, which after a merge is an ancestor's. */
function shownPath(state: RunState, { agent, path }: RecordedChange): string {
  const lineage = lineageOf(state, agent);
  return displayPath(
    lineage.find(({ workspace }) => isInside(workspace, path))?.workspace ?? state.summary.folder,
    path,
  );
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
