import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { AgentRole } from '../../definitions/config/backlog-config';
import { attachmentsFolder } from '../../engine/history';
import { digestOf } from '../../workspace/files/contents';
import type { BacklogSession } from '../session/session';
import { relatedTickets } from '../tickets/basis';
import type { Board } from '../tickets/board';
import { chainOf } from '../tickets/chain';
import { descriptionDigest, looksLikeResult, recordIn, type TicketRecord } from '../tickets/records';
import { builds, roleOf, verifies } from '../tickets/roles';
import type { Ticket, Written } from '../trackers/tracker';
import { presentDocument, readDocuments, readText } from './documents';
import { weakenedTests } from './test-changes';

const LONGEST_QUOTED = 60_000;
const OUTDATED = '(The ticket was edited after this was written. Where they differ, the ticket holds.)\n';

/** Said in the task, because the agent may be the user's own, which knows nothing of the pipeline. */
const DUTIES: Record<AgentRole, string> = {
  planning:
    'Split this into tickets, with their dependencies, in `tickets`. You cannot create them: the orchestrator does.',
  product: 'State the behaviour, and numbered acceptance criteria that can be tested, from the plan. Write no code.',
  architecture: 'Give the smallest safe plan that meets the acceptance criteria. Do not implement it.',
  implementation:
    'Build what the acceptance criteria ask for, with tests. If they are missing or contradict each other, do not reinterpret them: submit `blocked` and say why.',
  qa: 'Try to prove that the acceptance criteria are not met. Fix nothing: this checkout is thrown away. Submit `fail` with findings if you succeed, and `pass` if you cannot.',
  review:
    'Review the diff independently against the acceptance criteria. Submit `fail` with findings for what must change before a merge, or else `pass`.',
  fix: 'Fix the confirmed findings of the latest rejection, and nothing else. Do not widen the scope.',
};

export function joinSections(...sections: (string | false | undefined)[]): string {
  return sections.filter(Boolean).join('\n\n');
}

export function ticketBrief(session: BacklogSession, board: Board, ticket: Ticket, role: AgentRole): string {
  const chain = chainOf(board, ticket);
  const shown = relatedTickets(board, ticket, role);
  return joinSections(
    `# Stage ${role} of ticket ${ticket.id}: ${ticket.title}`,
    DUTIES[role],
    'The orchestrator branches, commits, pushes, opens the pull request and updates the tracker. Do none of that.' +
      (builds(role) ? ` Leave your changes in this checkout, which is committed to ${chain?.branch}.` : ''),
    doubts(session),
    'End with SubmitResult. Use `blocked` when something outside this ticket stands in the way.',
    presentTicket(ticket, role),
    shown.length > 0 && '# Related tickets',
    ...shown.map((other) => presentTicket(other, role)),
  );
}

export function doubts({ person }: BacklogSession): string {
  return person
    ? 'Put a doubt about the product to the user, with AskUser if you have it. List what is left in `assumptions`.'
    : 'Nobody can answer questions. Settle a doubt about the product conservatively, and list it in `assumptions`.';
}

/** The plan and the engineering rules, indexed from the files as they are now. */
export function documentsBrief(session: BacklogSession, workspace: string): string {
  const present = (key: 'plan' | 'rules') =>
    readDocuments(session.host.folder, key, session.config[key]).map((document) => {
      const own = path.join(workspace, document.name);
      const isCurrent = existsSync(own) && readText(own) === document.text;
      return presentDocument(document, isCurrent ? document.name : attach(session, document.name, document.text));
    });
  const [plan, rules] = [present('plan'), present('rules')];
  return joinSections(plan.length > 0 && '# The plan', ...plan, rules.length > 0 && '# Engineering rules', ...rules);
}

export function diffBrief(session: BacklogSession, diff: string): string {
  const weakened = weakenedTests(diff, session.config.check);
  const files = [...diff.matchAll(/^\+\+\+ b\/(.*)$/gm)].map(([, name]) => name).slice(0, 300);
  return joinSections(
    weakened.length > 0 && '# Tests that were deleted, skipped or weakened',
    weakened.length > 0 && 'Judge each of these. Reject the change unless the criteria call for it.',
    weakened.map((finding) => `- ${finding}`).join('\n'),
    `# The diff against ${session.config.branch}`,
    diff.length > LONGEST_QUOTED && `It touches: ${files.join(', ')}.`,
    quoteOrAttach(session, 'change.diff', diff),
  );
}

export function quoteOrAttach(session: BacklogSession, name: string, text: string): string {
  if (text.length <= LONGEST_QUOTED) return `<document name="${name}">\n${text}\n</document>`;
  return `It is too long to quote. Read all of it, in parts, from ${attach(session, name, text)}.`;
}

/** Saves a copy where every agent may read it. */
function attach({ host }: BacklogSession, name: string, text: string): string {
  const folder = path.join(attachmentsFolder(host), digestOf(Buffer.from(text)).slice(0, 12));
  const file = path.join(folder, path.basename(name));
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, text);
  return file;
}

function presentTicket(ticket: Ticket, reader: AgentRole): string {
  const comments = ticket.comments.flatMap((comment) => presentComment(comment, ticket, reader) ?? []);
  const heading = `${ticket.title} (${[ticket.state, ...ticket.labels].join(', ')})`;
  return joinSections(`<ticket id="${ticket.id}">\n${heading}`, ticket.body, ...comments, '</ticket>');
}

function presentComment(comment: Written, ticket: Ticket, reader: AgentRole): string | undefined {
  if (comment.trust === 'stranger') return undefined;
  const record = recordIn(comment);
  if (record) {
    const isOutdated = record.read !== undefined && record.read !== descriptionDigest(ticket);
    return isShown(record, reader) ? `<result>\n${isOutdated ? OUTDATED : ''}${record.text}\n</result>` : undefined;
  }
  if (!looksLikeResult(comment.body)) return `${comment.author} commented:\n${comment.body.replace(/^/gm, '> ')}`;
  const isDevelopers = builds(roleOf(ticket));
  if (comment.trust !== 'trusted' || (verifies(reader) && isDevelopers)) return undefined;
  return `<result author="${comment.author}">\n${comment.body}\n</result>`;
}

/** QA and review get the criteria and earlier findings. They get nobody's opinion that the work is good. */
function isShown({ kind, role, verdict }: TicketRecord, reader: AgentRole): boolean {
  if (!verifies(reader)) return kind === 'result' || kind === 'blocked';
  return (kind === 'result' && role === 'product') || (verdict === 'fail' && (verifies(role) || role === 'gate'));
}
