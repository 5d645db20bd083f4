import * as vscode from 'vscode';
import type { Offer } from '../../backlog';
import type { Host, Run } from '../../engine';
import { Refusal } from '../../protocol/errors';
import { withoutLinks } from '../commands';
import type { Session } from '../session';
import { recall, remember } from './memory';
import { describeOffer, pickProposals } from './questions';
import { explain } from './remedies';
import type { BacklogSessions } from './sessions';

/** Conversations with the product owner. Each is an ordinary run, whose proposal waits even once it is closed. */
export class Conversations {
  private readonly runs = new WeakSet<Run>();
  /** By run, the function that withdraws its waiting proposal. */
  private readonly waiting = new Map<string, () => void>();

  constructor(
    private readonly session: Session,
    private readonly sessions: BacklogSessions,
  ) {
    for (const [run, offer] of Object.entries(recall(session.context).offers ?? {})) this.offer(run, offer);
  }

  get atWork(): Run[] {
    return this.session.openRuns.filter((run) => this.runs.has(run) && run.isActive);
  }

  async open(host: Host, start: { topic: string } | { resume: string }): Promise<Run> {
    const backlog = await this.sessions.open(host, {});
    const run = await backlog.talkToProductOwner(start, (offer, { id }) => {
      this.offer(id, { ...offer, folder: host.folder });
      if (offer.notes.length > 0) void vscode.window.showInformationMessage(withoutLinks(offer.notes.join(' ')));
    });
    this.runs.add(run);
    return run;
  }

  private offer(run: string, offer: Offer & { folder: string }): void {
    this.withdraw(run);
    if (offer.tickets.length === 0) return;
    const { context } = this.session;
    remember(context, { offers: { ...recall(context).offers, [run]: offer } });
    const replaced = new vscode.CancellationTokenSource();
    const ask = async () => {
      const chosen = await pickProposals(offer.tickets, offer.notes, replaced.token);
      if (!chosen) return;
      if (replaced.token.isCancellationRequested)
        throw new Refusal('That proposal has been replaced or answered meanwhile, so nothing was created.');
      const created = chosen.length > 0 ? await this.create(offer.folder, chosen) : [];
      if (!replaced.token.isCancellationRequested) this.withdraw(run);
      if (created.length > 0) void vscode.window.showInformationMessage(withoutLinks(`Created ${created.join(', ')}.`));
    };
    const remove = this.sessions.questions.add({ text: describeOffer(offer.tickets), run, ask });
    this.waiting.set(run, () => (replaced.cancel(), remove()));
  }

  private async create(folder: string, tickets: Offer['tickets']): Promise<string[]> {
    try {
      const host = (await this.session.folderHosts()).hostOf(folder);
      return await this.sessions.join(host, (backlog) => backlog.createProposed(tickets));
    } catch (error) {
      throw new Refusal(`${explain(error).text} The proposal still waits in the Backlog view.`, { cause: error });
    }
  }

  private withdraw(run: string): void {
    this.waiting.get(run)?.();
    this.waiting.delete(run);
    const { [run]: _gone, ...offers } = recall(this.session.context).offers ?? {};
    remember(this.session.context, { offers });
  }
}
