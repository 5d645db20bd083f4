import pLimit from 'p-limit';
import * as z from 'zod';
import { joinSections } from '../../protocol/text';
import type { BacklogSession } from '../session/session';
import { readDocuments, sectionsOf } from '../stages/documents';
import { shortDigest } from '../tickets/records';
import { ticketOfFinding, type ResultRule } from '../tickets/result-rules';
import type { Ticket } from '../tickets/ticket';
import { isArchivable } from './archive';
import type { ProductOwner } from './product-owner';

export const STALE_LABEL = 'swarm:stale';
const MOST_REMEMBERED = 4000;
const MOST_NAMED = 100;

/** The plan as it was when the backlog last agreed with it. `key` is its digest. */
const PlanNote = z.object({ kind: z.literal('plan'), key: z.string(), sections: z.array(z.string()) });

/** Compares the plan with the tracker's note of it. Undefined when there is no plan, or its digest is `audited`. */
export async function findPlanChange(session: Pick<BacklogSession, 'host' | 'config' | 'store'>, audited?: string) {
  const documents = readDocuments(session.host.folder, 'plan', session.config.plan);
  if (documents.length === 0) return undefined;
  const key = shortDigest(documents.map(({ name, text }) => `${name} ${text}`).join(' '));
  if (key === audited) return undefined;
  const earlier = (await session.store.notes(PlanNote)).filter(({ note }) => note.trust === 'trusted');
  const sections = documents.flatMap((document) =>
    sectionsOf(document).map((section) => ({ ...section, name: document.name })),
  );
  // The first plan that Swarm sees has nothing to differ from.
  const needsAudit = earlier.length > 0 && !earlier.some(({ data }) => data.key === key);
  return { key, sections, earlier, needsAudit };
}

/** Keeps the backlog in agreement with the plan. */
export class PlanAudit {
  private readonly oneAtATime = pLimit(1);
  /** The digest of the plan that the backlog is known to agree with. */
  private audited?: string;

  constructor(
    private readonly session: BacklogSession,
    private readonly productOwner: ProductOwner,
  ) {}

  /** Blocks the tickets that a changed plan has made stale, and returns them. Call it before any stage. */
  runIfChanged(): Promise<Ticket[]> {
    const { store } = this.session;
    return this.oneAtATime(async () => {
      const change = await findPlanChange(this.session, this.audited);
      if (!change) return [];
      const { key, sections, earlier, needsAudit } = change;
      const known = new Set(earlier.flatMap(({ data }) => data.sections));
      const changed = sections.filter(({ digest }) => !known.has(digest)).slice(0, MOST_NAMED);
      const named = changed.map(({ name, title, first, last }) => `- ${name}, ${title}: lines ${first}-${last}`);
      const stale = needsAudit ? await this.blockStale(key, named) : [];

      const note = { kind: 'plan', key, sections: sections.slice(0, MOST_REMEMBERED).map(({ digest }) => digest) };
      const kept =
        earlier.find(({ data }) => data.key === key)?.note ??
        (await store.addNote('The backlog agrees with this version of the plan.', note));
      for (const { note } of earlier)
        if (note.id !== kept.id) await store.ask((tracker) => tracker.removeNote(note.id));
      this.audited = key;
      return stale;
    });
  }

  private async blockStale(plan: string, changed: string[]): Promise<Ticket[]> {
    const { session } = this;
    const board = await session.store.read();
    if (!board.tickets.some(isArchivable)) return [];
    session.watcher.say('The plan has changed, so the backlog is being audited.');
    const task = joinSections([
      'The plan has changed since the open tickets were written. Check each of them against it for: scope that the plan no longer has, references to sections that are renumbered or gone, and criteria that it now contradicts.',
      'In SubmitResult give one finding for each stale ticket, starting with its ID, as in "ID: cites section 4.2, which is now 5.1". Submit `fail` if any is stale, and `pass` with no findings if none is.',
      changed.length > 0
        ? `These sections are new or changed, and others may be gone:\n${changed.join('\n')}`
        : 'Sections were removed or moved.',
    ]);
    const rule: ResultRule = { kind: 'staleTickets', tickets: board.outlines() };
    const { result, failure } = await this.productOwner.consult(board, 'Audit the backlog', task, rule);
    if (!result || result.verdict === 'blocked')
      throw session.halt(`The plan has changed, and the audit did not finish. ${result?.summary ?? failure}`, 'failed');

    await session.ensureLease();
    const stale = [];
    for (const { id } of new Set(result.findings.flatMap((finding) => ticketOfFinding(finding, board) ?? []))) {
      const ticket = await session.store.get(id);
      if (!isArchivable(ticket)) continue;
      const reasons = result.findings.filter((finding) => ticketOfFinding(finding, board)?.id === id).join(' ');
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
}
