import type { BacklogConfig } from '../../definitions/config/backlog-config';
import { Refusal } from '../../protocol/errors';
import { recordsOf } from '../tickets/records';
import {
  includesName,
  sameName,
  TICKET_STATES,
  type Listing,
  type Ticket,
  type TicketState,
  type Written,
} from '../tickets/ticket';
import type { LinearApi } from './linear-client';
import { LinearIssues } from './linear-issues';
import { QUERIES, type Issue, type Progress, type User, type Version } from './linear-queries';
import { findTeam, labelId, labelName, type Team } from './linear-team';
import { TicketCache } from './ticket-cache';
import { fitBody, NOTES_TICKET, type Draft, type Note, type Tracker } from './tracker';

/** Stands in for the state, in a team that has none for it. */
const BLOCKED_LABEL = 'swarm:blocked';
const ARCHIVED_TYPES = ['canceled', 'duplicate'];

export class LinearTracker implements Tracker {
  readonly name: string;
  private readonly issues: LinearIssues;
  private readonly cache = new TicketCache();
  private knownTeam?: Team;
  private readonly labelIds = new Map<string, Promise<string>>();
  private notesIssue?: string;

  constructor(
    private readonly api: LinearApi,
    private readonly key: string,
    private readonly config: BacklogConfig,
  ) {
    this.name = `Linear team ${key}`;
    this.issues = new LinearIssues(api);
  }

  async list(): Promise<Listing> {
    const team = await this.team();
    const versions = await this.versions({
      state: { type: { nin: ARCHIVED_TYPES } },
      ...(team.projectId && { project: { id: { eq: team.projectId } } }),
    });
    const among = (ids: string[]) => {
      const wanted = new Set(ids);
      return versions.filter(({ identifier }) => wanted.has(identifier)).map(({ id }) => id);
    };
    const tickets = await this.cache.list({
      versions: new Map(versions.map(({ identifier, updatedAt }) => [identifier, updatedAt])),
      read: async (ids) => (await this.issues.many(among(ids))).map((issue) => this.ticketOf(issue, team)),
      changedAmong: async (ids) => {
        const changed = await this.issues.changedAmong(among(ids));
        return versions.filter(({ id }) => changed.includes(id)).map(({ identifier }) => identifier);
      },
    });
    return { tickets: tickets.filter(({ labels }) => !includesName(labels, NOTES_TICKET.labels[0])), problems: [] };
  }

  async get(id: string): Promise<Ticket> {
    return this.ticketOf(await this.issue(id), await this.team());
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
    const comments = id ? (await this.issue(id)).comments.nodes : [];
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
    const found = await this.versions({ labels: { some: { name: { eq: NOTES_TICKET.labels[0] } } } });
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
    const labels = (await this.issue(id)).labels.nodes;
    return labels.filter((label) => sameName(labelName(label), name)).map((label) => label.id);
  }

  private async versions(filter: object): Promise<Version[]> {
    const team = { id: { eq: (await this.team()).id } };
    return this.api.all(QUERIES.versions, { filter: { ...filter, team }, first: 250 });
  }

  /** Linear still answers for an issue that was deleted, or moved to another team. */
  private async issue(id: string): Promise<Issue> {
    const [team, issue] = [await this.team(), await this.issues.one(id)];
    if (!issue || issue.trashed || issue.team.id !== team.id)
      throw new Refusal(`There is no ticket ${id} in ${this.name}.`);
    return issue;
  }

  private async createIssue({ title, body, labels }: Draft, place: { stateId: string; projectId?: string }) {
    const labelIds = await Promise.all(labels.map((label) => this.labelId(label)));
    const input = { ...place, teamId: (await this.team()).id, title, description: fitBody(body), labelIds };
    return (await this.api.mutate<{ issue: Pick<Issue, 'identifier'> }>(QUERIES.createIssue, { input })).issue;
  }

  private async update(id: string, input: object): Promise<void> {
    await this.api.mutate(QUERIES.updateIssue, { id, input });
  }

  private ticketOf(issue: Issue, team: Team): Ticket {
    const labels = issue.labels.nodes.map(labelName);
    // `inverseRelations` are those that point at this issue, so each one's `issue` is the blocker.
    const blockers = issue.inverseRelations.nodes.flatMap(({ type, archivedAt, issue: blocker }) =>
      type === 'blocks' && (!archivedAt || blocker.archivedAt) ? blocker : [],
    );
    const idsOf = (issues: typeof blockers) => issues.map(({ identifier }) => identifier);
    const ticket: Ticket = {
      ...this.written(issue.description ?? '', issue.externalUserCreator ? null : issue.creator),
      id: issue.identifier,
      title: issue.title,
      state: 'parked',
      labels: labels.filter((label) => !sameName(label, BLOCKED_LABEL)),
      blockedBy: idsOf(blockers),
      closedBlockers: idsOf(blockers.filter(isClosed)),
      droppedBlockers: idsOf(blockers.filter(isDropped)),
      comments: issue.comments.nodes
        .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))
        .map(({ body, user, externalUser }) => this.written(body, externalUser ? null : user)),
      link: issue.url,
    };
    const state = stateOf(issue, team, ticket);
    const isMarked = state !== 'done' && !team.states.blocked && includesName(labels, BLOCKED_LABEL);
    return { ...ticket, state: isMarked ? 'blocked' : state };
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

function stateOf(issue: Issue, { states, projectId }: Team, ticket: Ticket): Ticket['state'] {
  if (isClosed(issue)) return 'done';
  if (projectId && issue.project?.id !== projectId) return 'parked';
  const named = TICKET_STATES.find((name) => states[name] === issue.state.id);
  if (named || issue.state.type !== 'started') return named ?? 'parked';
  // Linear's GitHub integration moves an issue along with its branch, to a state such as In Review.
  const records = recordsOf(ticket);
  if (records.some(({ kind }) => kind === 'merged')) return 'done';
  return records.some(({ kind, commit }) => kind === 'started' || commit) ? 'doing' : 'parked';
}

function isClosed(issue: Progress): boolean {
  return issue.state.type === 'completed' || isDropped(issue);
}

/** Linear archives completed issues by itself. */
function isDropped({ state, archivedAt }: Progress): boolean {
  return ARCHIVED_TYPES.includes(state.type) || (Boolean(archivedAt) && state.type !== 'completed');
}
