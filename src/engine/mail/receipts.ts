import { mayBeWorkOf } from '../../protocol/changes/authors';
import { contributorsOf } from '../../protocol/checks/attempts';
import type { Tampering } from '../../protocol/checks/check';
import type { RanCommand, Receipt } from '../../protocol/receipt';
import { agentOf, type AgentState } from '../../protocol/state';
import { clip } from '../../protocol/text';
import type { RunContext } from '../core/context';
import { receiptFiles, shownPath } from '../core/receipt-files';
import { failedTests } from './failed-tests';

const MOST_COMMANDS = 12;
const MOST_UNRECORDED = 10;
const LONGEST_COMMAND = 160;

export function receiptOf({ state, engineState }: Pick<RunContext, 'state' | 'engineState'>, id: string): Receipt {
  const team = contributorsOf(state, id);
  const members = new Set(team.map((member) => member.id));
  const { changes, unrecorded, checkpoint } = engineState.work;
  const own = [...changes.values()].filter((change) => mayBeWorkOf(change, members));
  const leftOut = team.flatMap(({ id: agent }) =>
    [...(unrecorded.get(agent) ?? [])].slice(0, MOST_UNRECORDED).map((path) => shownPath(state, { agent, path })),
  );
  const status = state.summary.interrupted ? 'interrupted' : 'running';
  const underWay = team.flatMap(({ id: agent }): RanCommand[] => {
    const text = engineState.of(agent).startedCommand;
    return text ? [{ agent, text, exitCode: null, status }] : [];
  });
  const noted = team.flatMap((member) => engineState.of(member.id).commands).sort((a, b) => a.order - b.order);
  const commands = [...noted, ...underWay];
  const hasUnmergedWork = ({ id }: AgentState) =>
    engineState.work.worktrees.has(id) && !engineState.work.worktrees.get(id)?.merged;
  const unmerged = team.filter(hasUnmergedWork).map((owner) => ({ agent: owner.id, path: owner.workspace }));
  const checkoutOf = (agent: string) =>
    unmerged.find(({ path }) => path === agentOf(state, agent).workspace)?.path ?? '';
  const failed = failedTests(commands, checkoutOf);
  const running = [...state.processes.values()]
    .filter((process) => process.running && members.has(process.agent))
    .map(({ id, agent, command, ports = [] }) => ({ id, agent, text: shown(command), ports }));
  const changed = receiptFiles(state, own);
  const tampering = tamperingOf(team, changed.files);
  const { check } = agentOf(state, id);
  return {
    ...(tampering.length > 0 && { tampering }),
    ...(check && { check }),
    ...changed,
    ...(leftOut.length > 0 && { unrecorded: [...new Set(leftOut)].slice(0, MOST_UNRECORDED) }),
    ...(checkpoint && 'problem' in checkpoint && commands.length > 0 && { commandsUnwatched: true }),
    commands: latest(commands),
    earlierCommands: Math.max(0, commands.length - MOST_COMMANDS),
    ...(failed.length > 0 && { failedTests: latest(failed) }),
    ...(running.length > 0 && { running }),
    ...(unmerged.length > 0 && { unmerged }),
    usage: agentOf(state, id).subtreeUsage,
  };
}

/** What the team's checks found, in the files that are still changed. */
function tamperingOf(team: AgentState[], files: Receipt['files']): Tampering[] {
  const found = new Map(team.flatMap(({ check }) => check?.tampering ?? []).map((one) => [one.path, one]));
  return files.flatMap(({ path }) => found.get(path) ?? []);
}

function shown(text: string): string {
  return clip(text, LONGEST_COMMAND);
}

function latest(commands: RanCommand[]): RanCommand[] {
  return commands.slice(-MOST_COMMANDS).map(({ text, exitCode, agent, status, stages }) => ({
    text: shown(text),
    exitCode,
    agent,
    ...(status && { status }),
    // A line that is one test has nothing to add.
    ...(stages?.some((stage) => stage.text !== text) && {
      stages: stages.map((stage) => ({ ...stage, text: shown(stage.text) })),
    }),
  }));
}
