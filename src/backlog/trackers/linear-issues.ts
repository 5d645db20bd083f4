import { Refusal } from '../../protocol/errors';
import { allPages, type LinearApi } from './linear-client';
import { moreOf, QUERIES, type Issue, type ListName, type Outline, type Page } from './linear-queries';

/** Linear charges for each place in a page, filled or not, and refuses a query of more than 10,000 points. */
const AT_ONCE = { issues: 25, outlines: 100 };

/** Reads issues with all of their labels, comments and relations. */
export class LinearIssues {
  /** By Linear's own id, the outline of each issue as `many` last read it. */
  private readonly outlines = new Map<string, string>();

  constructor(private readonly api: LinearApi) {}

  async one(id: string): Promise<Issue | undefined> {
    try {
      return await this.complete((await this.api.query<{ issue: Issue }>(QUERIES.issue, { id })).issue);
    } catch (error) {
      if (error instanceof Refusal && /not found|could not find/i.test(error.message)) return undefined;
      throw error;
    }
  }

  async many(ids: string[]): Promise<Issue[]> {
    const issues = await this.inBatches<Issue>(QUERIES.issues, ids, AT_ONCE.issues);
    for (const issue of issues) await this.complete(issue);
    // Only now, so that a reading that fails half way hides no change.
    for (const issue of issues) this.outlines.set(issue.id, outlineOf(issue));
    return issues;
  }

  /** The issues that differ from their last reading, or whose lists are too long to tell. */
  async changedAmong(ids: string[]): Promise<string[]> {
    const found = await this.inBatches<Outline>(QUERIES.outlines, ids, AT_ONCE.outlines);
    const same = found.filter((issue) => this.outlines.get(issue.id) === outlineOf(issue));
    return ids.filter((id) => !same.some((issue) => issue.id === id));
  }

  private async inBatches<Node>(document: string, ids: string[], size: number): Promise<Node[]> {
    const nodes: Node[] = [];
    for (let start = 0; start < ids.length; start += size) {
      const batch = ids.slice(start, start + size);
      nodes.push(...(await this.api.all<Node>(document, { filter: { id: { in: batch } }, first: batch.length })));
    }
    return nodes;
  }

  private async complete(issue: Issue): Promise<Issue> {
    const whole = async <Name extends ListName>(list: Name) => {
      type List = Page<Issue[Name]['nodes'][number]>;
      const next = async (after: string | null) =>
        (await this.api.query<{ issue: { page: List } }>(moreOf(list), { id: issue.id, after })).issue.page;
      return { nodes: await allPages(issue[list] as List, next), pageInfo: { hasNextPage: false, endCursor: null } };
    };
    const [labels, comments] = [await whole('labels'), await whole('comments')];
    return Object.assign(issue, { labels, comments, inverseRelations: await whole('inverseRelations') });
  }
}

function outlineOf({ title, description, comments, inverseRelations }: Outline): string {
  const hasMore = comments.pageInfo.hasNextPage || inverseRelations.pageInfo.hasNextPage;
  const edits = comments.nodes.map(({ id, updatedAt }) => [id, updatedAt]);
  return JSON.stringify([title, description, edits, inverseRelations.nodes, hasMore]);
}
