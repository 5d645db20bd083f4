import type { Octokit, RestEndpointMethodTypes } from '@octokit/rest';
import type { BacklogConfig } from '../../definitions/config/backlog-config';
import { Refusal } from '../../protocol/errors';
import { roleLabels } from '../tickets/roles';
import { includesName, sameName, type Listing, type Ticket, type TicketState } from '../tickets/ticket';
import { GitHubAuthors } from './github-authors';
import { PAGE_SIZE, unless, type Where } from './github-client';
import { TicketCache } from './ticket-cache';
import { fitBody, NOTES_TICKET, type Draft, type Note, type Tracker } from './tracker';

type Issue = RestEndpointMethodTypes['issues']['get']['response']['data'];

/** An open issue is `todo` unless a label says `doing` or `blocked`. One closed as not planned is archived. */
export class GitHubTracker implements Tracker {
  readonly name: string;
  private readonly where: Where;
  private readonly stateLabels: Record<'doing' | 'blocked', string>;
  private readonly authors: GitHubAuthors;
  private readonly cache = new TicketCache();
  /** Issues made here that no list has shown yet: lists can lag behind writes. */
  private readonly unlisted = new Set<number>();
  private notesIssue?: number;

  constructor(
    private readonly github: Octokit,
    private readonly repository: string,
    private readonly config: BacklogConfig,
  ) {
    const [owner = '', repo = ''] = repository.split('/');
    this.name = `GitHub repository ${repository}`;
    this.where = { owner, repo };
    this.authors = new GitHubAuthors(github, this.where, config.trusted_authors);
    this.stateLabels = {
      doing: config.states.doing ?? 'swarm:doing',
      blocked: config.states.blocked ?? 'swarm:blocked',
    };
  }

  async list(): Promise<Listing> {
    const issues = await this.issuesLabelled(this.config.project);
    for (const { number } of issues) this.unlisted.delete(number);
    for (const number of this.unlisted) {
      const issue = await this.findIssue(String(number));
      if (issue && this.isInProject(issue)) issues.push(issue);
    }
    const listed = issues.filter(
      (issue) => !isDropped(issue) && !includesName(labelsOf(issue), NOTES_TICKET.labels[0]),
    );
    const byId = new Map(listed.map((issue) => [String(issue.number), issue]));
    await this.authors.refresh();
    const tickets = await this.cache.list({
      versions: new Map([...byId].map(([id, issue]) => [id, versionOf(issue)])),
      read: (ids) => Promise.all(ids.flatMap((id) => byId.get(id) ?? []).map((issue) => this.listed(issue))),
    });
    return { tickets, problems: [] };
  }

  async get(id: string): Promise<Ticket> {
    await this.authors.refresh();
    const issue = await this.issue(id);
    return this.withDetails(issue, await this.blockersOf(id));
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

  /** Writes in an order that leaves the old state or the new one if it is cut short. `blocked` beats `doing`. */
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
    await this.authors.refresh();
    const id = await this.findNotes();
    const comments = id ? await this.commentsOn(String(id)) : [];
    return Promise.all(
      comments.map(async (note) => ({
        ...(await this.authors.written(note)),
        id: String(note.id),
        updatedAt: Date.parse(note.updated_at),
      })),
    );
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
    const issue = await this.findIssue(id);
    if (!issue) throw new Refusal(`There is no ticket ${id} in ${this.name}.`);
    return issue;
  }

  /** GitHub redirects to an issue that was moved to another repository, where it has another number. */
  private async findIssue(id: string): Promise<Issue | undefined> {
    const issue = (await this.github.issues.get(this.at(id)).catch(unless(404, 410)))?.data;
    return issue?.number === Number(id) && !issue.pull_request ? issue : undefined;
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

  /** Closed issues are most of a repository. Those that have no part in the backlog cost no further request. */
  private async listed(issue: Issue): Promise<Ticket> {
    const bare = this.withoutDetails(issue);
    const { total_blocked_by: blockers, total_blocking: blocking } = issue.issue_dependencies_summary ?? {};
    if (issue.state === 'closed' && roleLabels(bare).length === 0 && !blocking) return bare;
    return this.withDetails(issue, blockers === 0 ? [] : await this.blockersOf(bare.id));
  }

  private withoutDetails(issue: Issue): Ticket {
    const labels = labelsOf(issue);
    const marked = (['blocked', 'doing'] as const).find((state) => includesName(labels, this.stateLabels[state]));
    return {
      ...this.authors.asShown(issue),
      id: String(issue.number),
      title: issue.title,
      state: issue.state === 'closed' ? 'done' : this.isInProject(issue) ? (marked ?? 'todo') : 'parked',
      labels: labels.filter((label) => !includesName(Object.values(this.stateLabels), label)),
      blockedBy: [],
      closedBlockers: [],
      droppedBlockers: [],
      comments: [],
      link: issue.html_url,
    };
  }

  private async withDetails(issue: Issue, blockers: Issue[]): Promise<Ticket> {
    const comments = issue.comments === 0 ? [] : await this.commentsOn(String(issue.number));
    const idsOf = (issues: Issue[]) => issues.map((one) => this.idOf(one));
    return {
      ...this.withoutDetails(issue),
      ...(await this.authors.written(issue)),
      blockedBy: idsOf(blockers),
      closedBlockers: idsOf(blockers.filter(({ state }) => state === 'closed')),
      droppedBlockers: idsOf(blockers.filter(isDropped)),
      comments: await Promise.all(comments.map((comment) => this.authors.written(comment))),
    };
  }

  private isInProject(issue: Issue): boolean {
    return !this.config.project || includesName(labelsOf(issue), this.config.project);
  }

  private idOf({ number, repository_url }: Issue): string {
    const repository = repository_url.split('/').slice(-2).join('/');
    return sameName(repository, this.repository) ? String(number) : `${repository}#${number}`;
  }
}

function isDropped({ state, state_reason }: Issue): boolean {
  return state === 'closed' && (state_reason === 'not_planned' || state_reason === 'duplicate');
}

/** `updated_at` is in whole seconds, and stays as it is when a comment is deleted. */
function versionOf(issue: Issue): string {
  const { updated_at, title, body, state, comments, issue_dependencies_summary } = issue;
  return JSON.stringify([updated_at, title, body, state, labelsOf(issue), comments, issue_dependencies_summary]);
}

function labelsOf({ labels }: Issue): string[] {
  return labels.flatMap((label) => (typeof label === 'string' ? label : (label.name ?? [])));
}
