import { messageOf, Refusal } from '../../protocol/errors';
import type { Environment } from '../../workspace/paths/storage';
import type { Page } from './linear-queries';
import { tokenFor } from './tokens';
import { AccessDenied, Outage, requestSignal } from './tracker';

type Variables = Record<string, unknown>;

interface Answer<Data> {
  data?: Data | null;
  errors?: { message?: string; extensions?: { type?: string; code?: string; userPresentableMessage?: string } }[];
}

const PASSING: unknown[] = ['network error', 'internal error', 'lock timeout'];

/** Sends GraphQL documents to Linear, and says what kind each failure is. */
export class LinearApi {
  private readonly url: string;
  private readonly key: string;

  constructor(
    env: Environment,
    private readonly closed?: AbortSignal,
  ) {
    this.url = env.LINEAR_API_URL || 'https://api.linear.app/graphql';
    this.key = tokenFor('Linear', env);
    if (!this.key) throw new AccessDenied('Set LINEAR_API_KEY to a Linear API key.');
    // The error of `fetch` would quote the key.
    if (/[^ -~]/.test(this.key)) throw new AccessDenied('LINEAR_API_KEY holds characters that no key has.');
  }

  async query<Data>(query: string, variables: Variables): Promise<Data> {
    const response = await fetch(this.url, {
      method: 'POST',
      headers: { authorization: this.key, 'content-type': 'application/json' },
      body: JSON.stringify({ query, variables }),
      signal: requestSignal(this.closed),
    }).catch((error: unknown) => {
      throw new Outage(`Linear cannot be reached: ${messageOf(error)}`);
    });
    const { data, errors = [] } = ((await response.json().catch(() => null)) ?? {}) as Answer<Data>;
    if (response.ok && data && errors.length === 0) return data;
    throw explain(response, errors);
  }

  async mutate<Payload>(document: string, variables: Variables): Promise<Payload> {
    const { result } = await this.query<{ result: Payload & { success: boolean } }>(document, variables);
    if (!result.success) throw new Refusal('Linear did not make the change, and gave no reason.');
    return result;
  }

  /** Reads every page of a document whose list has the alias `page`. */
  async all<Node>(document: string, variables: Variables): Promise<Node[]> {
    const next = async (after?: string | null) =>
      (await this.query<{ page: Page<Node> }>(document, { ...variables, after })).page;
    return allPages(await next(), next);
  }
}

export async function allPages<Node>(first: Page<Node>, next: (after: string | null) => Promise<Page<Node>>) {
  const nodes = [...first.nodes];
  for (let page = first; page.pageInfo.hasNextPage; nodes.push(...page.nodes))
    page = await next(page.pageInfo.endCursor);
  return nodes;
}

function explain({ status, headers }: Response, errors: NonNullable<Answer<never>['errors']>): Error {
  const { type, code, userPresentableMessage } = errors[0]?.extensions ?? {};
  if (status === 429 || type === 'ratelimited' || code === 'RATELIMITED')
    return new Outage("Linear's rate limit is reached.", Number(headers.get('retry-after')) * 1000 || 60_000);
  if (status >= 500 || PASSING.includes(type) || (status === 200 && errors.length === 0))
    return new Outage(`Linear cannot be reached: it answered with status ${status}.`);
  if (status === 401 || type === 'authentication error')
    return new AccessDenied('Linear does not accept the key. Check LINEAR_API_KEY.');
  return new Refusal(`Linear refused a request: ${userPresentableMessage ?? errors[0]?.message ?? `status ${status}`}`);
}
