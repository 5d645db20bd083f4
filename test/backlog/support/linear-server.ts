import { randomUUID } from 'node:crypto';
import { graphql, parse, valueFromASTUntyped } from 'graphql';
import { schema } from './linear-schema';
import { startService } from './service';

const USERS = {
  'swarm-token': 'swarm@example.com',
  'friend-token': 'friend@example.com',
  'member-token': 'member@example.com',
  'stranger-token': 'mallory@example.com',
};
const STATES = {
  Backlog: 'backlog',
  Todo: 'unstarted',
  'In Progress': 'started',
  'In Review': 'started',
  Done: 'completed',
  Canceled: 'canceled',
  Duplicate: 'duplicate',
};

/**
 * The part of Linear's GraphQL API that Swarm uses, for the team ENG and its project App.
 * Linear does not say that comments or relations change an issue's `updatedAt`, so here they do not.
 */
export async function startLinear() {
  const [issues, comments, relations] = [[], [], []];
  const clock = { ahead: 0 };
  let latest = 0;
  const now = () => new Date((latest = Math.max(latest + 1, Date.now())) + clock.ahead).toISOString();
  const states = Object.entries(STATES).map(([name, type], position) => ({ id: randomUUID(), name, type, position }));
  const project = { id: randomUUID() };
  const team = {
    id: randomUUID(),
    states: paged(() => states),
    projects: ({ filter }) => paged(() => (filter.name.eqIgnoreCase.toLowerCase() === 'app' ? [project] : []))({}),
  };
  const group = { id: randomUUID(), name: 'role', isGroup: true };
  const labels = [
    group,
    { id: randomUUID(), name: 'qa', isGroup: false, parent: group },
    { id: randomUUID(), name: 'role:feature', isGroup: false, team: { id: 'another team' } },
  ];

  const find = (list, id: string) =>
    list.find((one) => one.id === id || one.identifier === id) ?? fail('Entity not found');
  const usable = (id: string) => {
    const label = find(labels, id);
    return label.isGroup || (label.team?.id ?? team.id) !== team.id ? fail('This label cannot be applied') : label;
  };
  const done = { success: true };
  /** Changes an issue's own fields, as a person or an integration would. `state` is a name. */
  const edit = (id: string, { state = undefined, ...fields }) =>
    Object.assign(find(issues, id), fields, state && { state: states.find(({ name }) => name === state) }, {
      updatedAt: now(),
    });
  const usage = { points: 0 };

  const rootFor = (email: string) => {
    const user = (address: string) => ({
      email: address,
      isMe: address === email,
      guest: address.startsWith('mallory'),
    });
    const shown = (issue) => ({
      ...issue,
      project: issue.projectId && { id: issue.projectId },
      creator: user(issue.author),
      labels: paged(() => issue.labels),
      // Linear lists the newest first.
      comments: paged(() =>
        comments
          .filter((one) => one.issue === issue)
          .map((one) => ({ ...one, user: user(one.author) }))
          .reverse(),
      ),
      inverseRelations: paged(({ includeArchived }) =>
        relations
          .filter(({ from, to }) => to === issue && (includeArchived || !from.archivedAt))
          .map(({ type, from }) => ({ type, archivedAt: from.archivedAt, issue: shown(from) })),
      ),
    });
    const matches = (issue, filter) =>
      !issue.archivedAt &&
      (filter.id ? filter.id.in.includes(issue.id) : filter.team.id.eq === issue.team.id) &&
      !filter.state?.type.nin.includes(issue.state.type) &&
      (!filter.project || filter.project.id.eq === issue.projectId) &&
      (!filter.labels || issue.labels.some(({ name }) => name === filter.labels.some.name.eq));
    return {
      teams: ({ filter }) => paged(() => (filter.key.eqIgnoreCase.toUpperCase() === 'ENG' ? [team] : []))({}),
      team: ({ id }) => find([team], id),
      issueLabels: paged(() => labels),
      issues: paged(({ filter }) =>
        issues
          .filter((issue) => matches(issue, filter))
          .map(shown)
          .reverse(),
      ),
      issue: ({ id }) => shown(find(issues, id)),
      issueCreate({ input }) {
        const identifier = `ENG-${issues.length + 1}`;
        const place = {
          id: randomUUID(),
          identifier,
          url: `${service.url}/issue/${identifier}`,
          author: email,
          team,
          updatedAt: now(),
        };
        issues.push({ ...input, ...place, state: find(states, input.stateId), labels: input.labelIds.map(usable) });
        return { ...done, issue: shown(issues.at(-1)) };
      },
      issueUpdate({ id, input: { stateId, addedLabelIds = [], removedLabelIds = [] } }) {
        const issue = edit(id, {});
        if (stateId) issue.state = find(states, stateId);
        issue.labels = [...new Set([...issue.labels, ...addedLabelIds.map(usable)])].filter(
          (one) => !removedLabelIds.includes(one.id),
        );
        return done;
      },
      issueLabelCreate({ input: { name, teamId } }) {
        if (labels.some((label) => label.name === name && label.team?.id === teamId)) fail('Duplicate label name');
        labels.push({ id: randomUUID(), name, isGroup: false, team: find([team], teamId) });
        return { ...done, issueLabel: labels.at(-1) };
      },
      issueRelationCreate: ({ input: { type, issueId, relatedIssueId } }) =>
        relations.push({ type, from: find(issues, issueId), to: find(issues, relatedIssueId) }) && done,
      commentCreate: ({ input: { issueId, body } }) =>
        comments.push({
          id: randomUUID(),
          issue: find(issues, issueId),
          body,
          author: email,
          createdAt: now(),
          updatedAt: now(),
        }) && done,
      commentUpdate: ({ id, input }) => Object.assign(find(comments, id), input, { updatedAt: now() }) && done,
      commentDelete: ({ id }) => comments.splice(comments.indexOf(find(comments, id)), 1) && done,
    };
  };

  const service = await startService(async ({ headers, body }) => {
    const email = USERS[headers.authorization];
    if (!email)
      return { status: 400, body: { errors: [{ message: 'No', extensions: { type: 'authentication error' } }] } };
    const points = Math.ceil(complexity(parse(body.query).definitions[0], body.variables));
    if (points > 10_000) return { status: 400, body: { errors: [{ message: 'Query too complex' }] } };
    usage.points += points;
    const result = await graphql({
      schema,
      source: body.query,
      variableValues: body.variables,
      rootValue: rootFor(email),
    });
    return { status: result.errors ? 400 : 200, body: result };
  });
  return Object.assign(service, { issues, comments, relations, labels, states, clock, usage, edit });
}

/** A property costs 0.1 and an object 1. A list multiplies its nodes by the size of the page that is asked for. */
function complexity(field, variables, size = 1): number {
  if (!field.selectionSet) return 0.1;
  const first = field.arguments?.find(({ name }) => name.value === 'first');
  const pageSize = first ? Number(valueFromASTUntyped(first.value, variables)) : 50;
  const cost = field.selectionSet.selections.reduce((sum, child) => sum + complexity(child, variables, pageSize), 1);
  return field.name?.value === 'nodes' ? cost * size : cost;
}

function paged(list: (args) => unknown[]) {
  return (args) => {
    const all = list(args);
    const start = Number(args.after ?? 0);
    const end = start + (args.first ?? 50);
    return { nodes: all.slice(start, end), pageInfo: { hasNextPage: end < all.length, endCursor: String(end) } };
  };
}

function fail(message: string): never {
  throw new Error(message);
}
