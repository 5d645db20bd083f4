import { readFileSync } from 'node:fs';
import { buildSchema } from 'graphql';

const connection = (type: string) => `type ${type}Connection { nodes: [${type}!]! pageInfo: PageInfo! }`;
const PAGE = 'first: Int, after: String';

/** Just what the local server implements. */
const OUTLINE = `
  scalar IssueFilter scalar AnyFilter scalar IssueCreateInput scalar IssueUpdateInput scalar IssueLabelCreateInput
  scalar IssueRelationCreateInput scalar CommentCreateInput scalar CommentUpdateInput
  type PageInfo { hasNextPage: Boolean! endCursor: String }
  type Entity { id: ID! }
  type User { email: String! isMe: Boolean! guest: Boolean! }
  type State { id: ID! name: String! type: String! position: Float! }
  type Team { id: ID! states(${PAGE}): StateConnection! projects(filter: AnyFilter): EntityConnection! }
  type Label { id: ID! name: String! isGroup: Boolean! parent: Label team: Team }
  type Comment { id: ID! body: String! createdAt: String! updatedAt: String! user: User externalUser: Entity }
  type Relation { type: String! archivedAt: String issue: Issue! }
  type Issue {
    id: ID! identifier: String! title: String! description: String url: String! state: State!
    updatedAt: String! archivedAt: String trashed: Boolean team: Team! project: Entity
    creator: User externalUserCreator: Entity
    labels(${PAGE}): LabelConnection! comments(${PAGE}): CommentConnection!
    inverseRelations(${PAGE}, includeArchived: Boolean): RelationConnection!
  }
  ${['Entity', 'State', 'Team', 'Label', 'Comment', 'Relation', 'Issue'].map(connection).join('\n')}
  type Payload { success: Boolean! issue: Issue issueLabel: Label }
  type Query {
    teams(filter: AnyFilter): TeamConnection! team(id: String!): Team! issueLabels(${PAGE}): LabelConnection!
    issues(filter: IssueFilter, ${PAGE}): IssueConnection! issue(id: String!): Issue!
  }
  type Mutation {
    issueCreate(input: IssueCreateInput!): Payload! issueUpdate(id: String!, input: IssueUpdateInput!): Payload!
    issueLabelCreate(input: IssueLabelCreateInput!): Payload! issueRelationCreate(input: IssueRelationCreateInput!): Payload!
    commentCreate(input: CommentCreateInput!): Payload! commentUpdate(id: String!, input: CommentUpdateInput!): Payload!
    commentDelete(id: String!): Payload!
  }`;

/** With LINEAR_SCHEMA naming Linear's published schema, every request and its variables are validated against that. */
export const schema = buildSchema(
  process.env.LINEAR_SCHEMA ? readFileSync(process.env.LINEAR_SCHEMA, 'utf8') : OUTLINE,
);
