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

interface Relation {
  type: string;
  issue: { identifier: string; state: Pick<State, 'type'> };
}

export interface Issue {
  id: string;
  identifier: string;
  title: string;
  description: string | null;
  url: string;
  state: Omit<State, 'position'>;
  creator: User | null;
  externalUserCreator: { id: string } | null;
  labels: Page<Label>;
  comments: Page<Comment>;
  inverseRelations: Page<Relation>;
}

const USER = '{ email isMe guest }';
const LABEL = 'id name parent { name }';
const page = (fields: string) => `{ nodes { ${fields} } pageInfo { hasNextPage endCursor } }`;

const LISTS = {
  labels: page(LABEL),
  comments: page(`id body createdAt updatedAt user ${USER} externalUser { id }`),
  inverseRelations: page('type issue { identifier state { type } }'),
};
export type ListName = keyof typeof LISTS;

const ISSUE = `id identifier title description url state { id name type } creator ${USER} externalUserCreator { id }
  labels(first: 10) ${LISTS.labels}
  comments(first: 20) ${LISTS.comments}
  inverseRelations(first: 10) ${LISTS.inverseRelations}`;

export const moreOf = (list: ListName) => `query More($id: String!, $after: String) {
  issue(id: $id) { page: ${list}(first: 50, after: $after) ${LISTS[list]} }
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
  issues: `query Issues($filter: IssueFilter!, $after: String) {
    page: issues(filter: $filter, first: 25, after: $after) ${page(ISSUE)}
  }`,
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
