import { z } from 'zod';
import { Refusal } from '../../protocol/errors';
import type { StageResult } from '../../tools/submit-result';
import type { BuildContext } from '../stages/agent-host';
import type { BacklogSession } from '../session/session';
import { joinSections } from '../stages/brief';
import { readDocuments, sectionsOf } from '../stages/documents';
import type { Board } from '../tickets/board';
import { shortDigest } from '../tickets/records';
import type { Ticket } from '../trackers/tracker';
import { consult } from './product-owner';

export const STALE_LABEL = 'swarm:stale';
const MOST_REMEMBERED = 4000;
const MOST_NAMED = 100;

/** The plan as it was when the backlog last agreed with it. `key` is its digest. */
const PlanNote = z.object({ kind: z.literal('plan'), key: z.string(), sections: z.array(z.string()) });

/** Undefined when there is no plan, or this session has already dealt with it. */
export async function findPlanChange(session: BacklogSession) {
  const documents = readDocuments(session.host.folder, 'plan', session.config.plan);
  if (documents.length === 0) return undefined;
  const key = shortDigest(documents.map(({ name, text }) => `${name} ${text}`).join(' '));
  if (key === session.auditedPlan) return undefined;
  const earlier = (await session.store.notes(PlanNote)).filter(({ note }) => note.trust === 'trusted');
  const sections = documents.flatMap((document) =>
    sectionsOf(document).map((section) => ({ ...section, name: document.name })),
  );
  // The first plan that Swarm sees has nothing to differ from.
  const needsAudit = earlier.length > 0 && !earlier.some(({ data }) => data.key === key);
  return { key, sections, earlier, needsAudit };
}

/** Holds the tickets that a changed plan has made stale, and returns them. Call it before any stage. */
export function auditIfChanged(context: BuildContext): Promise<Ticket[]> {
  const { store, oneAuditAtATime } = context.session;
  return oneAuditAtATime(async () => {
    const change = await findPlanChange(context.session);
    if (!change) return [];
    const { key, sections, earlier, needsAudit } = change;
    const known = new Set(earlier.flatMap(({ data }) => data.sections));
    const changed = sections.filter(({ digest }) => !known.has(digest)).slice(0, MOST_NAMED);
    const named = changed.map(({ name, title, first, last }) => `- ${name}, ${title}: lines ${first}-${last}`);
    const stale = needsAudit ? await audit(context, key, named) : [];

    const note = { kind: 'plan', key, sections: sections.slice(0, MOST_REMEMBERED).map(({ digest }) => digest) };
    const kept =
      earlier.find(({ data }) => data.key === key)?.note ??
      (await store.addNote('The backlog agrees with this version of the plan.', note));
    for (const { note } of earlier) if (note.id !== kept.id) await store.ask((tracker) => tracker.removeNote(note.id));
    context.session.auditedPlan = key;
    return stale;
  });
}

/** Archives every open ticket. Finished ones stay, so that the product owner knows what has been delivered. */
export async function archiveBacklog(session: BacklogSession): Promise<string[]> {
  await session.ensureLease();
  if (session.running.size > 0) throw new Refusal('Tickets are running. Stop them first.');
  const open = (await session.store.read()).tickets.filter(isArchivable);
  for (const { id } of open) await session.store.ask((tracker) => tracker.archive(id));
  return open.map(({ id }) => id);
}

/** What is outside the queue, or a stranger's report, is not Swarm's to close. */
export function isArchivable({ state, trust }: Ticket): boolean {
  return state !== 'done' && state !== 'parked' && trust !== 'stranger';
}

async function audit(context: BuildContext, plan: string, changed: string[]): Promise<Ticket[]> {
  const { session } = context;
  const board = await session.store.read();
  if (!board.tickets.some(isArchivable)) return [];
  session.watcher.say('The plan has changed, so the backlog is being audited.');
  const task = joinSections(
    'The plan has changed since the open tickets were written. Check each of them against it for: scope that the plan no longer has, references to sections that are renumbered or gone, and criteria that it now contradicts.',
    'In SubmitResult give one finding for each stale ticket, starting with its ID, as in "ID: cites section 4.2, which is now 5.1". Submit `fail` if any is stale, and `pass` with no findings if none is.',
    changed.length > 0
      ? `These sections are new or changed, and others may be gone:\n${changed.join('\n')}`
      : 'Sections were removed or moved.',
  );
  const check = ({ verdict, findings }: StageResult) => {
    const nameless = findings.find((finding) => !ticketOf(finding, board));
    if (nameless !== undefined || (verdict === 'fail' && findings.length === 0))
      throw new Refusal(
        `Each stale ticket needs a finding that starts with its ID. ${nameless ? `This has none: ${nameless}` : ''}`,
      );
  };
  const { result, failure } = await consult(context, board, { title: 'Audit the backlog', task, check });
  if (!result || result.verdict === 'blocked')
    throw session.halt(`The plan has changed, and the audit did not finish. ${result?.summary ?? failure}`, 'failed');

  await session.ensureLease();
  const stale = [];
  for (const { id } of new Set(result.findings.flatMap((finding) => ticketOf(finding, board) ?? []))) {
    const ticket = await session.store.ask((tracker) => tracker.get(id));
    if (!isArchivable(ticket)) continue;
    const reasons = result.findings.filter((finding) => ticketOf(finding, board)?.id === id).join(' ');
    await session.store.ask((tracker) => tracker.addLabel(id, STALE_LABEL));
    await session.store.block(
      ticket,
      `stale ${plan}`,
      `The plan has changed, and this ticket no longer fits it. ${reasons}`,
    );
    session.watcher.say(`${id} is stale, and held. ${reasons}`);
    stale.push(ticket);
  }
  return stale;
}

function ticketOf(finding: string, board: Board): Ticket | undefined {
  const start = finding
    .replace(/[*`]/g, '')
    .replace(/^\s*(?:ticket|issue)\s+/i, '')
    .trim();
  return board.find(start.split(':')[0] ?? '') ?? board.find(start.split(/[\s:,]/)[0] ?? '');
}
