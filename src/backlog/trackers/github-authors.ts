import type { Octokit, RestEndpointMethodTypes } from '@octokit/rest';
import { includesName, type Written } from '../tickets/ticket';
import { unless, type Where } from './github-client';

type Authored = Pick<
  RestEndpointMethodTypes['issues']['get']['response']['data'],
  'user' | 'author_association' | 'body'
>;

const ACTIONS_ACCOUNT = 'github-actions[bot]';
const MEMBERS = ['OWNER', 'MEMBER', 'COLLABORATOR'];

/** Decides how far the author of an issue or a comment is trusted. */
export class GitHubAuthors {
  private self?: string;
  private isPrivate?: boolean;
  private readonly access = new Map<string, Promise<boolean>>();

  constructor(
    private readonly github: Octokit,
    private readonly where: Where,
    private readonly trusted: string[],
  ) {}

  /** Call it before each reading: a person's rights can be taken away. */
  async refresh(): Promise<void> {
    this.access.clear();
    // A workflow's token belongs to no user, and is refused here.
    this.self ??= (await this.github.users.getAuthenticated().catch(unless(403)))?.data.login ?? ACTIONS_ACCOUNT;
  }

  /** Judges by what the text itself says of its author. To an app's token, a private member looks like a stranger. */
  asShown({ user, author_association, body }: Authored): Written {
    const author = user?.login ?? 'ghost';
    const isTrusted = author === this.self || includesName(this.trusted, author);
    const isMember = MEMBERS.includes(author_association ?? '') || author === ACTIONS_ACCOUNT;
    const trust = isTrusted ? 'trusted' : isMember ? 'member' : 'stranger';
    return { author, trust, body: (body ?? '').replaceAll('\r\n', '\n').trim() };
  }

  async written(text: Authored): Promise<Written> {
    const shown = this.asShown(text);
    if (shown.trust !== 'stranger' || text.user?.type !== 'User') return shown;
    const access = this.access.get(shown.author) ?? this.hasAccess(shown.author);
    this.access.set(shown.author, access);
    return (await access) ? { ...shown, trust: 'member' } : shown;
  }

  private async hasAccess(username: string): Promise<boolean> {
    const { repos } = this.github;
    const found = await repos.getCollaboratorPermissionLevel({ ...this.where, username }).catch(unless(403, 404));
    if (!found || found.data.permission === 'none') return false;
    if (found.data.permission !== 'read' || found.data.role_name === 'triage') return true;
    // Everyone may read a public repository.
    return (this.isPrivate ??= (await repos.get({ ...this.where })).data.private);
  }
}
