import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import { messageOf, Refusal } from '../../protocol/errors';
import type { Environment } from '../../workspace/paths/storage';
import { tokenFor } from './tokens';
import { AccessDenied, Outage, requestSignal } from './tracker';

export type { Octokit };
export const PAGE_SIZE = 100;

export interface Where {
  owner: string;
  repo: string;
}

type Response = Awaited<ReturnType<Octokit['request']>>;

/** GitHub answered, and said no. */
class GitHubRefusal extends Refusal {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `catch`: turns these statuses into an absent answer. */
export function unless(...statuses: number[]) {
  return (error: unknown): undefined => {
    if (!(error instanceof GitHubRefusal && statuses.includes(error.status))) throw error;
  };
}

export function connectToGitHub(env: Environment, spaceWrites: boolean, closed?: AbortSignal): Octokit {
  const auth = tokenFor('GitHub', env);
  if (!auth) throw new AccessDenied('Set GITHUB_TOKEN to a token that can write issues and pull requests.');
  let resumeAt = 0;
  // The plugin works out how long to wait. The caller does the waiting, because the plugin's cannot be stopped.
  const noteWait = (seconds: number) => void (resumeAt = Date.now() + seconds * 1000);
  const rateLimit = () => new Outage("GitHub's rate limit is reached.", resumeAt - Date.now());
  const unspaced = { key: () => ({ schedule: () => Promise.resolve() }) } as never;
  const quiet = () => undefined;

  const octokit = new (Octokit.plugin(throttling))({
    auth,
    baseUrl: env.GITHUB_API_URL?.replace(/\/+$/, '') || undefined,
    userAgent: 'swarm',
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    request: {
      fetch: (url: string, init: RequestInit) => fetch(url, { ...init, signal: requestSignal(closed) }),
    },
    throttle: {
      onRateLimit: noteWait,
      onSecondaryRateLimit: noteWait,
      ...(!spaceWrites && { write: unspaced, notifications: unspaced }),
    },
  });

  // An unchanged answer, asked for by its ETag, does not count against the rate limit.
  const cache = new Map<string, Response>();
  octokit.hook.wrap('request', async (request, options) => {
    if (Date.now() < resumeAt) throw rateLimit();
    const { url, method } = octokit.request.endpoint.parse(options);
    const cached = method === 'GET' ? cache.get(url) : undefined;
    if (cached) options.headers['if-none-match'] = cached.headers.etag;
    try {
      const response = await request(options);
      // A last page that is full can gain a next page without changing.
      const mayGrow =
        Array.isArray(response.data) && response.data.length >= PAGE_SIZE && !response.headers.link?.includes('"next"');
      if (method === 'GET' && response.headers.etag && !mayGrow) cache.set(url, response);
      return response;
    } catch (error) {
      const status = error instanceof Error && 'status' in error ? Number(error.status) : 500;
      if (status === 304 && cached) return cached;
      if (Date.now() < resumeAt) throw rateLimit();
      if (status === 429) throw new Outage("GitHub's rate limit is reached.", 60_000);
      if (status >= 500) throw new Outage(`GitHub cannot be reached: ${messageOf(error).slice(0, 200)}`);
      if (status === 401) throw new AccessDenied('GitHub does not accept the token. Check GITHUB_TOKEN.');
      throw new GitHubRefusal(status, `GitHub refused ${method} ${new URL(url).pathname}: ${messageOf(error)}`);
    }
  });
  return octokit;
}
