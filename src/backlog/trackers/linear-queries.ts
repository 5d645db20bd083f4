/** The GraphQL documents and what they return. Nested pages are small, because Linear limits a query's complexity. */

export interface Page<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export interface User {
  email: string;
  isMe: boolean;
  guest: boolean;
}

export interface Label {
  id: string;
  name: string;
  parent: { name: string } | null;
}

export interface State {
  id: string;
  name: string;
  type: string;
  position: number;
}

export interface Comment {
  id: string;
  body: string;
  createdAt: string;
  updatedAt: string;
  user: User | null;
  externalUser: { id: string } | null;
}

/** Deleting an issue archives it too. */
export interface Progress {
  archivedAt: string | null;
  state: Pick<State, 'type'>;
}

interface Relation {
  type: string;
  archivedAt: string | null;
  issue: Progress & { identifier: string };
}

export interface Version {
  id: string;
  identifier: string;
  updatedAt: string;
}

/** Enough to tell whether an issue's text, comments or blockers have changed. */
export interface Outline {
  id: string;
  title: string;
  description: string | null;
  comments: Page<Pick<Comment, 'id' | 'updatedAt'>>;
  inverseRelations: Page<Relation>;
}

export interface Issue extends Outline, Progress {
  identifier: string;
  trashed: boolean | null;
  team: { id: string };
  project: { id: string } | null;
  url: string;
  state: Omit<State, 'position'>;
  creator: User | null;
  externalUserCreator: { id: string } | null;
  labels: Page<Label>;
  comments: Page<Comment>;
}

const USER = '{ email isMe guest }';
const LABEL = 'id name parent { name }';
const page = (fields: string) => `{ nodes { ${fields} } pageInfo { hasNextPage endCursor } }`;

const LISTS = {
  labels: page(LABEL),
  comments: page(`id body createdAt updatedAt user ${USER} externalUser { id }`),
  inverseRelations: page('type archivedAt issue { identifier archivedAt state { type } }'),
};
export type ListName = keyof typeof LISTS;

/** A relation to an archived or deleted blocker still counts. */
const listOf = (list: ListName, paging: string) =>
  `${list}(${paging}${list === 'inverseRelations' ? ', includeArchived: true' : ''}) ${LISTS[list]}`;

const ISSUE = `id identifier title description url archivedAt trashed team { id } project { id }
  state { id name type } creator ${USER} externalUserCreator { id }
  ${listOf('labels', 'first: 10')} ${listOf('comments', 'first: 20')} ${listOf('inverseRelations', 'first: 10')}`;

const OUTLINE = `id title description comments(first: 20) ${page('id updatedAt')} ${listOf('inverseRelations', 'first: 10')}`;

export const moreOf = (list: ListName) => `query More($id: String!, $after: String) {
  issue(id: $id) { page: ${listOf(list, 'first: 50, after: $after')} }
}`;

const issuesWith = (
  name: string,
  fields: string,
) => `query ${name}($filter: IssueFilter!, $first: Int!, $after: String) {
  page: issues(filter: $filter, first: $first, after: $after) ${page(fields)}
}`;

export const QUERIES = {
  team: `query Team($key: String!) {
    teams(filter: { key: { eqIgnoreCase: $key } }) {
      nodes { id states(first: 50) { nodes { id name type position } } }
    }
  }`,
  project: `query Project($team: String!, $name: String!) {
    team(id: $team) { projects(filter: { name: { eqIgnoreCase: $name } }) { nodes { id } } }
  }`,
  labels: `query Labels($after: String) {
    page: issueLabels(first: 50, after: $after) ${page(`${LABEL} isGroup team { id }`)}
  }`,
  versions: issuesWith('Versions', 'id identifier updatedAt'),
  outlines: issuesWith('Outlines', OUTLINE),
  issues: issuesWith('Issues', ISSUE),
  issue: `query Issue($id: String!) { issue(id: $id) { ${ISSUE} } }`,
  createIssue: `mutation CreateIssue($input: IssueCreateInput!) {
    result: issueCreate(input: $input) { success issue { id identifier } }
  }`,
  updateIssue: `mutation UpdateIssue($id: String!, $input: IssueUpdateInput!) {
    result: issueUpdate(id: $id, input: $input) { success }
  }`,
  createLabel: `mutation CreateLabel($input: IssueLabelCreateInput!) {
    result: issueLabelCreate(input: $input) { success issueLabel { ${LABEL} } }
  }`,
  createRelation: `mutation CreateRelation($input: IssueRelationCreateInput!) {
    result: issueRelationCreate(input: $input) { success }
  }`,
  createComment: `mutation CreateComment($input: CommentCreateInput!) {
    result: commentCreate(input: $input) { success }
  }`,
  updateComment: `mutation UpdateComment($id: String!, $input: CommentUpdateInput!) {
    result: commentUpdate(id: $id, input: $input) { success }
  }`,
  deleteComment: `mutation DeleteComment($id: String!) { result: commentDelete(id: $id) { success } }`,
};
