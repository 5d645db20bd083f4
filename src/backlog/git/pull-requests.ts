import type { Environment } from '../../workspace/storage';
import type { Repository } from './repository';
import type { BacklogSession } from '../session/session';
import type { Octokit } from '../trackers/github-client';
import { fitBody, sameName } from '../trackers/tracker';

export interface PullRequest {
  number: number;
  url: string;
}

/** Work that has arrived on the shared branch. */
export interface Merged {
  /** The commit there that brought it in. */
  commit: string | undefined;
  /** The address of its pull request. */
  pull?: string;
}

/** `owner/name`, when the address is on the GitHub that the token is for. */
export function gitHubRepositoryAt(url: string, env: Environment): string | undefined {
  const [, host = '', name] =
    /^(?:[\w+]+:\/\/)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=\/))?[:/]\/?([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(url) ?? [];
  const own = new URL(env.GITHUB_API_URL || 'https://api.github.com').hostname.replace(/^api\./, '');
  // People with several accounts give the host an SSH alias, such as github.com-work or github-work.
  const plain = host.replace(/^github(?:\.com)?(?:[-_][\w-]+)?$/i, 'github.com').replace(/^(?:ssh|www)\./, '');
  return sameName(host, own) || sameName(plain, own) ? name : undefined;
}

export async function findPullRequests(
  session: BacklogSession,
  repository: Repository,
): Promise<PullRequests | undefined> {
  const name = repository.remoteUrl && gitHubRepositoryAt(repository.remoteUrl, session.host.env);
  if (!name) return undefined;
  const { connectToGitHub } = await import('../trackers/github-client');
  return new PullRequests(connectToGitHub(session.host.env, session.config.space_writes), name, session);
}

/** Sees only those into the configured branch, so one that a person has pointed at `main` is never merged. */
export class PullRequests {
  private readonly where: { owner: string; repo: string };

  constructor(
    private readonly github: Octokit,
    name: string,
    private readonly session: BacklogSession,
  ) {
    const [owner = '', repo = ''] = name.split('/');
    this.where = { owner, repo };
  }

  /** The branch's open pull request, which is created when there is none. */
  open(branch: string, title: string, body: string): Promise<PullRequest> {
    return this.session.store.withRetry(async () => {
      const request = { ...this.where, head: branch, base: this.session.config.branch, title, body: fitBody(body) };
      const [found] = await this.list(branch, 'open');
      const { number, html_url } = found ?? (await this.github.pulls.create(request)).data;
      return { number, url: html_url };
    });
  }

  /** The one that merged this very commit. A squash leaves no other trace of that. */
  mergedAs(branch: string, commit: string): Promise<Merged | undefined> {
    return this.session.store.withRetry(() => this.findMerged(branch, commit));
  }

  /** GitHub refuses if the branch has moved on from `commit`. */
  merge({ number, url }: PullRequest, branch: string, commit: string): Promise<Merged> {
    const { store, config } = this.session;
    return store.withRetry(async (isRetry) => {
      const earlier = isRetry && (await this.findMerged(branch, commit));
      if (earlier) return earlier;
      const { data } = await this.github.pulls.merge({
        ...this.where,
        pull_number: number,
        sha: commit,
        merge_method: config.merge_method,
      });
      return { commit: data.sha, pull: url };
    });
  }

  private async findMerged(branch: string, commit: string): Promise<Merged | undefined> {
    const found = (await this.list(branch, 'closed')).find((pull) => pull.merged_at && pull.head.sha === commit);
    return found && { commit: found.merge_commit_sha ?? undefined, pull: found.html_url };
  }

  private async list(branch: string, state: 'open' | 'closed') {
    const head = `${this.where.owner}:${branch}`;
    return (await this.github.pulls.list({ ...this.where, head, base: this.session.config.branch, state })).data;
  }
}
