import type { Mail } from '../../protocol/events';
import { clip, joinSections } from '../../protocol/text';
import { hiddenStages } from '../../protocol/receipt';
import { portsText, stageSentences } from '../../protocol/receipt-text';
import { agentOf, isActive, lineageOf, ROOT, type ProcessState, type RunState } from '../../protocol/state';
import type { RunContext } from '../core/context';
import { fromSwarm } from '../mail/mail';

const LAST_LINES = 20;
const LAST_CHARACTERS = 2000;
const LONGEST_COMMAND = 160;
const MOST_RIVALS = 5;

/** Sends mail that wakes a waiting agent, and never an ended one. */
export type Post = (agent: string, mail: Mail) => void;

/** A process that a foreground line left has `vanished`: it is no child of Swarm's, so its exit code is unknown. */
export type EndCause = { kind: 'exited' | 'vanished' | 'closed' | 'agent-stopped' } | { kind: 'killed'; by?: string };

/** Tells a command's agent of its end. If that agent has ended, the nearest one above it that has not is told too. */
export function reportEnd(run: RunContext, post: Post, process: ProcessState, cause: EndCause, output: string): void {
  const { state, secrets } = run;
  const { id, agent, exitCode, ports = [] } = process;
  if (cause.kind === 'agent-stopped') return;
  const killer = cause.kind === 'killed' && cause.by;
  // Masked before it is cut, as half a secret would not be recognised.
  const lines = secrets.mask(output).trimEnd().slice(-LAST_CHARACTERS).toWellFormed().split('\n').slice(-LAST_LINES);
  const last = output.trim()
    ? `Its last output:\n${lines.map((line) => `> ${line}`).join('\n')}`
    : 'It printed nothing.';
  const news = [
    `Background command ${id}, ${describe(run, process)}, ${endText(state, process, cause)}.`,
    ports.length > 0 && `It no longer listens on ${portsText(ports)}.`,
    stageSentences(process),
    last,
  ];
  const failed = exitCode !== 0 || hiddenStages(process).length > 0;
  const isAlarming = cause.kind !== 'killed' && (failed || ports.length > 0);
  const nearest = lineageOf(state, agent).find(({ status }) => isActive(status))?.id ?? ROOT;
  for (const reader of new Set([agent, nearest])) {
    const isUrgent = isAlarming && isActive(agentOf(state, reader).status);
    if (reader !== killer) post(reader, fromSwarm(joinSections(news, ' '), isUrgent));
  }
}

function endText(state: RunState, { exitCode }: ProcessState, cause: EndCause): string {
  if (cause.kind === 'killed') return `was stopped by ${cause.by ? agentOf(state, cause.by).name : 'the user'}`;
  if (cause.kind === 'closed')
    return 'was ended when the run was closed or reloaded. Start it again if it is still needed';
  if (cause.kind === 'vanished') return 'has ended';
  return exitCode === null ? 'was killed by a signal' : `exited with code ${exitCode}`;
}

/** The other servers that a command could be mistaken for, and earlier starts of its line that may yet become one. */
export function rivalsOf({ processes }: RunState, { id, command }: ProcessState): ProcessState[] {
  const all = [...processes.values()];
  const place = all.findIndex((one) => one.id === id);
  return all.filter(
    (one, at) => one.running && at !== place && (one.ports?.length || (at < place && one.command === command)),
  );
}

/** How a command stands, for the end of a result. */
export function stateText(run: RunContext, process: ProcessState, foundPortTaken: boolean): string {
  const { running, exitCode, ports = [] } = process;
  if (running && ports.length > 0) return `It is running. It listens on ${portsText(ports)}.`;
  const held = serverSentences(run);
  if (running)
    return held.length > 0 ? ['It has not exited, but listens on no port.', ...held].join(' ') : 'It is running.';
  if (typeof exitCode !== 'number') return 'It was stopped.';
  return joinSections(
    [`It exited with code ${exitCode}.`, stageSentences(process), ...(foundPortTaken ? held : [])],
    ' ',
  );
}

/** `stateText` for what a foreground line has put in the background, if another server could be mistaken for it. */
export function leftoverText(run: RunContext, left?: ProcessState): string | undefined {
  if (left?.running && left.ports?.length) return `It listens on ${portsText(left.ports)}.`;
  const held = serverSentences(run);
  const own = left?.running ? 'That listens on no port.' : 'Nothing that it started is still running.';
  return held.length > 0 ? [own, ...held].join(' ') : undefined;
}

function serverSentences(run: RunContext): string[] {
  return [...run.state.processes.values()]
    .flatMap((one) =>
      one.running && one.ports?.length
        ? `${one.id}, ${describe(run, one)}, is what answers on ${portsText(one.ports)}.`
        : [],
    )
    .slice(0, MOST_RIVALS);
}

function describe({ state, secrets }: RunContext, { agent, command }: ProcessState): string {
  const line = secrets.mask(command);
  const shown = clip(line, LONGEST_COMMAND);
  return `${agentOf(state, agent).name}'s ${JSON.stringify(shown)}`;
}
