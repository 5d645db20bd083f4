import type { RestEndpointMethodTypes } from '@octokit/rest';
import type { BacklogConfig } from '../../definitions/backlog-config';
import { Refusal } from '../../protocol/errors';
import { PAGE_SIZE, unless, type Octokit } from './github-client';
import { fitBody, includesName, NOTES_TICKET, sameName } from './tracker';
import type { Draft, Listing, Note, Ticket, TicketState, Tracker, Written } from './tracker';

type Issue = RestEndpointMethodTypes['issues']['get']['response']['data'];
type Authored = Pick<Issue, 'user' | 'author_association' | 'body'>;

const ACTIONS_ACCOUNT = 'github-actions[bot]';
const MEMBERS = ['OWNER', 'MEMBER', 'COLLABORATOR'];

/** An open issue is `todo` unless a label says `doing` or `blocked`. One closed as not planned is archived. */
export class GitHubTracker implements Tracker {
  readonly name: string;
  private readonly where: { owner: string; repo: string };
  private readonly stateLabels: Record<'doing' | 'blocked', string>;
  private readonly closed = new Map<number, { updatedAt: string; ticket: Ticket }>();
  /** Issues made here that no list has shown yet: lists can lag behind writes. */
  private readonly unlisted = new Set<number>();
  private self?: string;
  private notesIssue?: number;

  constructor(
    private readonly github: Octokit,
    private readonly repository: string,
    private readonly config: BacklogConfig,
  ) {
    const [owner = '', repo = ''] = repository.split('/');
    this.name = `GitHub repository ${repository}`;
    this.where = { owner, repo };
    this.stateLabels = {
      doing: config.states.doing ?? 'swarm:doing',
      blocked: config.states.blocked ?? 'swarm:blocked',
    };
  }

  async list(): Promise<Listing> {
    const issues = await this.issuesLabelled(this.config.project);
    for (const { number } of issues) this.unlisted.delete(number);
    for (const number of this.unlisted) issues.push(await this.issue(String(number)));
    const isListed = (issue: Issue) =>
      !(issue.state === 'closed' && ['not_planned', 'duplicate'].includes(issue.state_reason ?? '')) &&
      !includesName(labelsOf(issue), NOTES_TICKET.labels[0]);
    // The first call finds out who the token belongs to, for all that follow.
    await this.whoAmI();
    return { tickets: await Promise.all(issues.filter(isListed).map((issue) => this.listed(issue))), problems: [] };
  }

  async get(id: string): Promise<Ticket> {
    await this.whoAmI();
    return this.ticketOf(await this.issue(id));
  }

  async create({ title, body, labels }: Draft): Promise<string> {
    const all = this.config.project ? [...labels, this.config.project] : labels;
    const { data } = await this.github.issues.create({ ...this.where, title, body: fitBody(body), labels: all });
    this.unlisted.add(data.number);
    return String(data.number);
  }

  async comment(id: string, body: string): Promise<void> {
    await this.github.issues.createComment({ ...this.at(id), body: fitBody(body) });
  }

  /** In an order that leaves the old state or the new one if it is cut short. `blocked` beats `doing`. */
  async setState(id: string, state: TicketState): Promise<void> {
    const issue = await this.issue(id);
    const has = (label: string) => includesName(labelsOf(issue), label);
    const wanted = state === 'doing' || state === 'blocked' ? this.stateLabels[state] : undefined;
    if (wanted && !has(wanted)) await this.addLabel(id, wanted);
    if (state === 'done' && issue.state === 'open')
      await this.github.issues.update({ ...this.at(id), state: 'closed', state_reason: 'completed' });
    for (const label of Object.values(this.stateLabels)) {
      if (label !== wanted && has(label)) await this.removeLabel(id, label);
    }
    if (state !== 'done' && issue.state === 'closed')
      await this.github.issues.update({ ...this.at(id), state: 'open' });
  }

  async addLabel(id: string, label: string): Promise<void> {
    await this.github.issues.addLabels({ ...this.at(id), labels: [label] });
  }

  async removeLabel(id: string, name: string): Promise<void> {
    await this.github.issues.removeLabel({ ...this.at(id), name }).catch(unless(404));
  }

  async addBlocker(id: string, blocker: string): Promise<void> {
    const { id: issue_id } = await this.issue(blocker);
    if ((await this.blockersOf(id)).some((other) => other.id === issue_id)) return;
    await this.github.issues.addBlockedByDependency({ ...this.at(id), issue_id });
  }

  async archive(id: string): Promise<void> {
    await this.github.issues.update({ ...this.at(id), state: 'closed', state_reason: 'not_planned' });
  }

  async notes(): Promise<Note[]> {
    await this.whoAmI();
    const id = await this.findNotes();
    const comments = id ? await this.commentsOn(String(id)) : [];
    return comments.map((note) => ({
      ...this.written(note),
      id: String(note.id),
      updatedAt: Date.parse(note.updated_at),
    }));
  }

  async addNote(body: string): Promise<void> {
    if (!(await this.findNotes())) {
      const { data } = await this.github.issues.create({ ...this.where, ...NOTES_TICKET });
      await this.archive(String(data.number));
      // Of two that were made at once, everyone uses the older.
      this.notesIssue = (await this.findNotes()) ?? data.number;
    }
    await this.comment(String(this.notesIssue), body);
  }

  async editNote(id: string, body: string): Promise<boolean> {
    const edit = { ...this.where, comment_id: Number(id), body };
    return Boolean(await this.github.issues.updateComment(edit).catch(unless(404)));
  }

  async removeNote(id: string): Promise<void> {
    await this.github.issues.deleteComment({ ...this.where, comment_id: Number(id) }).catch(unless(404));
  }

  private at(id: string) {
    if (!/^\d+$/.test(id)) throw new Refusal(`There is no ticket ${id} in ${this.name}.`);
    return { ...this.where, issue_number: Number(id) };
  }

  private async issue(id: string): Promise<Issue> {
    const response = await this.github.issues.get(this.at(id)).catch(unless(404, 410));
    if (!response || response.data.pull_request) throw new Refusal(`There is no ticket ${id} in ${this.name}.`);
    return response.data;
  }

  private async issuesLabelled(label: string | undefined): Promise<Issue[]> {
    const query = { ...this.where, state: 'all', direction: 'asc', per_page: PAGE_SIZE } as const;
    const found = await this.github
      .paginate(this.github.issues.listForRepo, label ? { ...query, labels: label } : query)
      .catch(unless(404));
    if (!found) throw new Refusal(`There is no ${this.name}, or the token cannot see it.`);
    return found.filter((issue) => !issue.pull_request);
  }

  private commentsOn(id: string) {
    return this.github.paginate(this.github.issues.listComments, { ...this.at(id), per_page: PAGE_SIZE });
  }

  private async blockersOf(id: string): Promise<Issue[]> {
    const query = { ...this.at(id), per_page: PAGE_SIZE };
    return (await this.github.paginate(this.github.issues.listDependenciesBlockedBy, query).catch(unless(404))) ?? [];
  }

  private async findNotes(): Promise<number | undefined> {
    return (this.notesIssue ??= (await this.issuesLabelled(NOTES_TICKET.labels[0]))[0]?.number);
  }

  /** A workflow's token belongs to no user, and is refused here. */
  private async whoAmI(): Promise<void> {
    this.self ??= (await this.github.users.getAuthenticated().catch(unless(403)))?.data.login ?? ACTIONS_ACCOUNT;
  }

  /** Closed issues are most of a repository. Those that Swarm had no part in cost no further request. */
  private async listed(issue: Issue): Promise<Ticket> {
    if (issue.state === 'open') return this.ticketOf(issue);
    const known = this.closed.get(issue.number);
    if (known?.updatedAt === issue.updated_at && known.ticket.comments.length === issue.comments) return known.ticket;
    const ticket = await this.ticketOf(issue, !labelsOf(issue).some((label) => /^role\s*:/i.test(label)));
    this.closed.set(issue.number, { updatedAt: issue.updated_at, ticket });
    return ticket;
  }

  private async ticketOf(issue: Issue, bare = false): Promise<Ticket> {
    const id = String(issue.number);
    const [comments, blockers] = await Promise.all([
      bare || issue.comments === 0 ? [] : this.commentsOn(id),
      bare || (issue.state === 'closed' && issue.issue_dependencies_summary?.total_blocked_by === 0)
        ? []
        : this.blockersOf(id),
    ]);
    const labels = labelsOf(issue);
    const marked = (['blocked', 'doing'] as const).find((state) => includesName(labels, this.stateLabels[state]));
    return {
      ...this.written(issue),
      id,
      title: issue.title,
      state: issue.state === 'closed' ? 'done' : (marked ?? 'todo'),
      labels: labels.filter((label) => !includesName(Object.values(this.stateLabels), label)),
      blockedBy: blockers.map((blocker) => this.idOf(blocker)),
      closedBlockers: blockers.filter(({ state }) => state === 'closed').map((blocker) => this.idOf(blocker)),
      droppedBlockers: blockers.flatMap((one) => (one.state_reason === 'not_planned' ? this.idOf(one) : [])),
      comments: comments.map((comment) => this.written(comment)),
      link: issue.html_url,
    };
  }

  private idOf({ number, repository_url }: Issue): string {
    const repository = repository_url.split('/').slice(-2).join('/');
    return sameName(repository, this.repository) ? String(number) : `${repository}#${number}`;
  }

  private written({ user, author_association, body }: Authored): Written {
    const author = user?.login ?? 'ghost';
    const isTrusted = author === this.self || includesName(this.config.trusted_authors, author);
    const isMember = MEMBERS.includes(author_association ?? '') || author === ACTIONS_ACCOUNT;
    const trust = isTrusted ? 'trusted' : isMember ? 'member' : 'stranger';
    return { author, trust, body: (body ?? '').replaceAll('\r\n', '\n').trim() };
  }
}

function labelsOf({ labels }: Issue): string[] {
  return labels.flatMap((label) => (typeof label === 'string' ? label : (label.name ?? [])));
}
