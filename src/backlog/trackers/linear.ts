import type { BacklogConfig } from '../../definitions/backlog-config';
import { Refusal } from '../../protocol/errors';
import { allPages, type LinearApi } from './linear-client';
import { moreOf, QUERIES, type Issue, type ListName, type Page, type User } from './linear-queries';
import { findTeam, labelId, labelName, type Team } from './linear-team';
import { fitBody, includesName, NOTES_TICKET, sameName, TICKET_STATES } from './tracker';
import type { Draft, Listing, Note, Ticket, TicketState, Tracker, Written } from './tracker';

/** Stands in for the state, in a team that has none for it. */
const BLOCKED_LABEL = 'swarm:blocked';
const ARCHIVED_TYPES = ['canceled', 'duplicate'];

export class LinearTracker implements Tracker {
  readonly name: string;
  private knownTeam?: Team;
  private readonly labelIds = new Map<string, Promise<string>>();
  private notesIssue?: string;

  constructor(
    private readonly api: LinearApi,
    private readonly key: string,
    private readonly config: BacklogConfig,
  ) {
    this.name = `Linear team ${key}`;
  }

  async list(): Promise<Listing> {
    const { projectId } = await this.team();
    const issues = await this.issues({
      state: { type: { nin: ARCHIVED_TYPES } },
      ...(projectId && { project: { id: { eq: projectId } } }),
    });
    const tickets = [];
    for (const issue of issues) tickets.push(await this.ticketOf(issue));
    return { tickets: tickets.filter(({ labels }) => !includesName(labels, NOTES_TICKET.labels[0])), problems: [] };
  }

  async get(id: string): Promise<Ticket> {
    return this.ticketOf(await this.issue(id));
  }

  async create(draft: Draft): Promise<string> {
    const { projectId, states } = await this.team();
    return (await this.createIssue(draft, { projectId, stateId: states.todo })).identifier;
  }

  async comment(id: string, body: string): Promise<void> {
    await this.api.mutate(QUERIES.createComment, { input: { issueId: id, body: fitBody(body) } });
  }

  async setState(id: string, state: TicketState): Promise<void> {
    const { states } = await this.team();
    const stateId = states[state];
    if (!stateId) return this.update(id, { stateId: states.todo, addedLabelIds: [await this.labelId(BLOCKED_LABEL)] });
    const removedLabelIds = states.blocked ? [] : await this.appliedIds(id, BLOCKED_LABEL);
    await this.update(id, removedLabelIds.length > 0 ? { stateId, removedLabelIds } : { stateId });
  }

  async addLabel(id: string, label: string): Promise<void> {
    if ((await this.appliedIds(id, label)).length === 0)
      await this.update(id, { addedLabelIds: [await this.labelId(label)] });
  }

  async removeLabel(id: string, label: string): Promise<void> {
    const removedLabelIds = await this.appliedIds(id, label);
    if (removedLabelIds.length > 0) await this.update(id, { removedLabelIds });
  }

  async addBlocker(id: string, blocker: string): Promise<void> {
    if (includesName((await this.get(id)).blockedBy, blocker)) return;
    await this.api.mutate(QUERIES.createRelation, { input: { type: 'blocks', issueId: blocker, relatedIssueId: id } });
  }

  async archive(id: string): Promise<void> {
    await this.update(id, { stateId: (await this.team()).states.archived });
  }

  async notes(): Promise<Note[]> {
    const id = await this.findNotes();
    const comments = id ? await this.whole(await this.issue(id), 'comments') : [];
    return comments.map(({ id, body, user, externalUser, updatedAt }) => ({
      ...this.written(body, externalUser ? null : user),
      id,
      updatedAt: Date.parse(updatedAt),
    }));
  }

  async addNote(body: string): Promise<void> {
    let id = await this.findNotes();
    if (!id) {
      const made = await this.createIssue(NOTES_TICKET, { stateId: (await this.team()).states.archived });
      // Of two that were made at once, everyone uses the older.
      id = this.notesIssue = (await this.findNotes()) ?? made.identifier;
    }
    await this.comment(id, body);
  }

  async editNote(id: string, body: string): Promise<boolean> {
    const exists = await this.hasNote(id);
    if (exists) await this.api.mutate(QUERIES.updateComment, { id, input: { body } });
    return exists;
  }

  async removeNote(id: string): Promise<void> {
    if (await this.hasNote(id)) await this.api.mutate(QUERIES.deleteComment, { id });
  }

  private async hasNote(id: string): Promise<boolean> {
    return (await this.notes()).some((note) => note.id === id);
  }

  private async findNotes(): Promise<string | undefined> {
    if (this.notesIssue) return this.notesIssue;
    const found = await this.issues({ labels: { some: { name: { eq: NOTES_TICKET.labels[0] } } } });
    const [oldest] = found.map((issue) => issue.identifier).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
    return (this.notesIssue = oldest);
  }

  private async team(): Promise<Team> {
    return (this.knownTeam ??= await findTeam(this.api, this.key, this.config));
  }

  /** Tickets that run side by side share one look-up, so a new label is created once. */
  private async labelId(name: string): Promise<string> {
    const team = await this.team();
    const found = this.labelIds.get(name) ?? labelId(this.api, team, name);
    this.labelIds.set(name, found);
    found.catch(() => this.labelIds.delete(name));
    return found;
  }

  private async appliedIds(id: string, name: string): Promise<string[]> {
    const labels = await this.whole(await this.issue(id), 'labels');
    return labels.filter((label) => sameName(labelName(label), name)).map((label) => label.id);
  }

  private async issues(filter: object): Promise<Issue[]> {
    return this.api.all(QUERIES.issues, { filter: { ...filter, team: { id: { eq: (await this.team()).id } } } });
  }

  private async issue(id: string): Promise<Issue> {
    try {
      return (await this.api.query<{ issue: Issue }>(QUERIES.issue, { id })).issue;
    } catch (error) {
      const missing = error instanceof Refusal && /not found|could not find/i.test(error.message);
      throw missing ? new Refusal(`There is no ticket ${id} in ${this.name}.`) : error;
    }
  }

  private async createIssue({ title, body, labels }: Draft, place: { stateId: string; projectId?: string }) {
    const labelIds = await Promise.all(labels.map((label) => this.labelId(label)));
    const input = { ...place, teamId: (await this.team()).id, title, description: fitBody(body), labelIds };
    return (await this.api.mutate<{ issue: Pick<Issue, 'identifier'> }>(QUERIES.createIssue, { input })).issue;
  }

  private async update(id: string, input: object): Promise<void> {
    await this.api.mutate(QUERIES.updateIssue, { id, input });
  }

  private whole<Name extends ListName>(issue: Issue, list: Name) {
    type List = Page<Issue[Name]['nodes'][number]>;
    const next = async (after: string | null) =>
      (await this.api.query<{ issue: { page: List } }>(moreOf(list), { id: issue.id, after })).issue.page;
    return allPages(issue[list] as List, next);
  }

  private async ticketOf(issue: Issue): Promise<Ticket> {
    const labels = (await this.whole(issue, 'labels')).map(labelName);
    const comments = await this.whole(issue, 'comments');
    // `inverseRelations` are those that point at this issue, so each one's `issue` is the blocker.
    const blockers = (await this.whole(issue, 'inverseRelations')).flatMap((relation) =>
      relation.type === 'blocks' ? relation.issue : [],
    );
    const { states } = await this.team();
    const state = isClosed(issue)
      ? 'done'
      : (TICKET_STATES.find((name) => states[name] === issue.state.id) ?? 'parked');
    return {
      ...this.written(issue.description ?? '', issue.externalUserCreator ? null : issue.creator),
      id: issue.identifier,
      title: issue.title,
      state: state !== 'done' && !states.blocked && includesName(labels, BLOCKED_LABEL) ? 'blocked' : state,
      labels: labels.filter((label) => !sameName(label, BLOCKED_LABEL)),
      blockedBy: blockers.map((blocker) => blocker.identifier),
      closedBlockers: blockers.filter(isClosed).map((blocker) => blocker.identifier),
      droppedBlockers: blockers.flatMap(({ state, identifier }) =>
        ARCHIVED_TYPES.includes(state.type) ? identifier : [],
      ),
      comments: comments
        .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
        .map(({ body, user, externalUser }) => this.written(body, externalUser ? null : user)),
      link: issue.url,
    };
  }

  /** Authors are known by their address, since anyone can change their name. */
  private written(body: string, user: User | null): Written {
    if (!user) return { author: 'an integration', trust: 'stranger', body: body.trim() };
    const isTrusted = user.isMe || includesName(this.config.trusted_authors, user.email);
    return {
      author: user.email,
      trust: isTrusted ? 'trusted' : user.guest ? 'stranger' : 'member',
      body: body.trim(),
    };
  }
}

function isClosed({ state }: { state: { type: string } }): boolean {
  return state.type === 'completed' || ARCHIVED_TYPES.includes(state.type);
}
