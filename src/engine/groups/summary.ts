import { describeTampering } from '../../protocol/checks/check';
import type { GroupSummary, Mail } from '../../protocol/events';
import { describeProgress, membersWith, progressOfGroup } from '../../protocol/groups/group';
import { clip, joinSections } from '../../protocol/text';
import { formatReceipt } from '../../protocol/receipt-text';
import { agentOf, isActive, type AgentState } from '../../protocol/state';
import { addUsage, formatCost, formatTokens, noUsage, totalTokens } from '../../protocol/usage';
import type { RunContext } from '../core/context';
import { oneLine } from '../core/quoting';
import { setAside } from '../core/set-aside';
import { listItems } from './fill';

/** In characters. With the fixed lines, a summary stays under 9,000 however large its group is. */
const ROOM = { failures: 5000, otherFailures: 1500, tampering: 800, items: 160 };
const SHORTEST_EXCERPT = 400;
/** The user has the rest in the tree. */
const SHOWN = { failures: 5, excerpt: 200 };

/** A member as it has ended, or is about to. */
interface Outcome {
  member: AgentState;
  report?: Mail;
}

/** What a member's end tells its parent: nothing while others work, and then one summary of them all. */
export function reportOfMember(run: RunContext, agent: AgentState, report: Mail): Mail | undefined {
  const { group, parent = '' } = agent;
  const members = membersWith(run.state, agent);
  const { openGroup, unreportedGroups } = run.engineState.of(parent);
  const isStillStarting = openGroup === group?.id && members.length < (group?.size ?? 0);
  const isPending = (member: AgentState) => isActive(member.status) || member.stopping;
  if (!group || isStillStarting || !isPending(agent)) return undefined;
  if (members.some((member) => member !== agent && isPending(member))) return undefined;

  const outcomes = members.map((member) =>
    member === agent ? { member: { ...member, status: report.status ?? 'done' }, report } : outcomeOf(run, member),
  );
  // One member that was woken by itself answers for itself.
  if (!unreportedGroups.has(group.id)) return { ...report, text: `${heading(outcomes)}\n\n${report.text}` };
  return summarize(run, outcomes, report.urgent);
}

/** The reports that an agent starts with, with one summary in place of those of a group's members. */
export function withSummaries(run: RunContext, reports: Mail[]): Mail[] {
  const bySender = new Map<string, Outcome[]>();
  for (const report of reports) {
    const member = agentOf(run.state, report.from);
    const key = member.group?.id ?? member.id;
    bySender.set(key, [...(bySender.get(key) ?? []), { member, report }]);
  }
  return [...bySender.values()].flatMap((outcomes) =>
    outcomes.length > 1 ? summarize(run, outcomes, false) : (outcomes[0]?.report ?? []),
  );
}

function outcomeOf({ engineState }: RunContext, member: AgentState): Outcome {
  return { member, report: engineState.of(member.id).report };
}

function summarize(run: RunContext, outcomes: Outcome[], urgent: boolean): Mail {
  const short = outcomes.filter(({ member }) => member.status !== 'done');
  const receipts = outcomes.flatMap(({ report }) => report?.receipt ?? []);
  const tampering = receipts.flatMap((receipt) => receipt.tampering ?? []);
  const files = new Set(receipts.flatMap((receipt) => receipt.files.map(({ path }) => path)));
  const usage = receipts.reduce((sum, receipt) => addUsage(sum, receipt.usage), noUsage());
  const doubtful = outcomes.filter(({ member, report }) => member.status === 'done' && report?.receipt?.failedTests);
  const unmerged = receipts.filter((receipt) => receipt.unmerged).length;
  const running = receipts.flatMap((receipt) => receipt.running ?? []).length;
  const name = outcomes[0]?.member.group?.name ?? '';
  const file = saveReports(run, [...short, ...outcomes.filter(({ member }) => member.status === 'done')]);
  const text = joinSections(
    [
      tampering.length > 0 && clip(oneLine(describeTampering(tampering)), ROOM.tampering),
      heading(outcomes),
      `Files changed: ${files.size}. ${formatTokens(totalTokens(usage))} tokens, ${formatCost(usage)}.`,
      doubtful.length > 0 && `Done, though their tests FAILED when last run: ${doubtful.length} agents.`,
      unmerged > 0 && `NOT merged: the worktrees of ${unmerged} agents.`,
      running > 0 && `Background commands still running: ${running}.`,
      ...describeFailures(run, short),
      short.length > 0 &&
        `SendMessage to ${JSON.stringify(name)} sends all that are not done back to work, at no cost in budget.`,
      file && `Every report and receipt is in ${file}`,
    ],
    '\n',
  );
  const group: GroupSummary = {
    name,
    progress: progressOfGroup(outcomes.map(({ member }) => member)),
    filesChanged: files.size,
    usage,
    tampering,
    doubtful: doubtful.length,
    unmerged,
    short: short.slice(0, SHOWN.failures).map(({ member: { id, status }, report }) => ({
      agent: id,
      status,
      text: clip(wordsOf(run, report), SHOWN.excerpt),
    })),
    reports: file,
  };
  return { from: 'swarm', kind: 'result', text, urgent: urgent || short.length > 0, group };
}

function heading(outcomes: Outcome[]): string {
  const progress = progressOfGroup(outcomes.map(({ member }) => member));
  const { done, checked } = progress;
  const assurance = done > 0 ? ` Of those done, ${checked} checked and ${done - checked} say so.` : '';
  return `Items of the group ${JSON.stringify(outcomes[0]?.member.group?.name)}: ${describeProgress(progress)}.${assurance}`;
}

/** The first failures with the start of their reports, and the next by their items alone. */
function describeFailures(run: RunContext, short: Outcome[]): string[] {
  const { secrets } = run;
  const share = Math.max(SHORTEST_EXCERPT, Math.floor(ROOM.failures / short.length));
  const told = short.slice(0, Math.floor(ROOM.failures / share));
  const lines = told.map(({ member, report }) => {
    const words = wordsOf(run, report);
    const items = clip(secrets.mask(listItems(member.group?.items ?? [])), ROOM.items);
    return clip(oneLine(`- ${member.name} (${items}), ${member.status}. It says: ${JSON.stringify(words)}`), share);
  });
  const others = short.slice(told.length).flatMap(({ member }) => member.group?.items ?? []);
  const listed = clip(oneLine(secrets.mask(listItems(others))), ROOM.otherFailures);
  return others.length > 0 ? [...lines, `And ${others.length} more: ${listed}`] : lines;
}

/** Masked before it is cut, since a secret that is cut in two is no longer recognised. */
function wordsOf({ secrets }: RunContext, report: Mail | undefined): string {
  return secrets.mask(report?.text ?? '').replace(/\s+/g, ' ');
}

function saveReports(run: RunContext, outcomes: Outcome[]): string | undefined {
  const sections = outcomes.map(({ member: { id, name, status, group }, report }) =>
    joinSections(
      [
        oneLine(`## ${name} (${id}), ${status}: ${listItems(group?.items ?? [])}`),
        report?.text.replace(/^/gm, '> '),
        report?.receipt && formatReceipt(report.receipt, run.state),
      ],
      '\n',
    ),
  );
  try {
    return setAside(run, 'group', run.secrets.mask(`${sections.join('\n\n')}\n`));
  } catch {
    // A full disk pauses the run through its journal, and must not keep the member from ending.
    return undefined;
  }
}
