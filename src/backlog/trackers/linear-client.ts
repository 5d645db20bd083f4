import { LinearClient, LinearError, LinearErrorType, RatelimitedLinearError } from '@linear/sdk';
import { messageOf, Refusal } from '../../protocol/errors';
import type { Environment } from '../../workspace/storage';
import type { Page } from './linear-queries';
import { AccessDenied, Outage, REQUEST_TIMEOUT_MS } from './tracker';

type Variables = Record<string, unknown>;

const PASSING: unknown[] = [LinearErrorType.NetworkError, LinearErrorType.InternalError, LinearErrorType.LockTimeout];

/** Sends documents through the SDK. Its own models would fetch each ticket's lists in requests of their own. */
export class LinearApi {
  private readonly options: { apiKey: string; apiUrl: string | undefined };

  constructor(env: Environment) {
    const apiKey = env.LINEAR_API_KEY?.trim();
    if (!apiKey) throw new AccessDenied('Set LINEAR_API_KEY to a Linear API key.');
    this.options = { apiKey, apiUrl: env.LINEAR_API_URL || undefined };
  }

  async query<Data>(document: string, variables: Variables): Promise<Data> {
    const { client } = new LinearClient({ ...this.options, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    try {
      return (await client.rawRequest<Data, Variables>(document, variables)).data as Data;
    } catch (error) {
      throw explain(error);
    }
  }

  async mutate<Payload>(document: string, variables: Variables): Promise<Payload> {
    const { result } = await this.query<{ result: Payload & { success: boolean } }>(document, variables);
    if (!result.success) throw new Refusal('Linear did not make the change, and gave no reason.');
    return result;
  }

  /** For a document whose list has the alias `page`. */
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

function explain(error: unknown): Error {
  if (!(error instanceof LinearError)) return new Outage(`Linear cannot be reached: ${messageOf(error)}`);
  const { type, status = 500, errors = [], raw } = error;
  const codes = raw?.response?.errors?.map(({ extensions }) => extensions && 'code' in extensions && extensions.code);
  if (error instanceof RatelimitedLinearError || status === 429 || codes?.includes('RATELIMITED'))
    return new Outage(
      "Linear's rate limit is reached.",
      Number(raw?.response?.headers?.get('retry-after') ?? 60) * 1000 || 60_000,
    );
  if (status >= 500 || PASSING.includes(type) || (status === 200 && errors.length === 0))
    return new Outage(`Linear cannot be reached: it answered with status ${status}.`);
  if (status === 401 || type === LinearErrorType.AuthenticationError)
    return new AccessDenied('Linear does not accept the key. Check LINEAR_API_KEY.');
  return new Refusal(`Linear refused a request: ${errors[0]?.message ?? `status ${status}`}`);
}
