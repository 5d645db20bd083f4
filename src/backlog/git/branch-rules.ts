import type { Octokit } from '@octokit/rest';
import type { BacklogConfig } from '../../definitions/config/backlog-config';
import { PAGE_SIZE, unless, type Where } from '../trackers/github-client';

export interface RequiredCheck {
  name: string;
  /** Only this app's result counts. */
  app: number | undefined;
}

const METHODS = ['merge', 'squash', 'rebase'] as const;

/** What GitHub asks of a merge into one branch, as far as a token that is no admin's can tell. */
export class BranchRules {
  constructor(
    private readonly github: Octokit,
    private readonly where: Where,
    private readonly branch: string,
  ) {}

  /** The checks that branch protection or a ruleset requires. */
  async requiredChecks(): Promise<RequiredCheck[]> {
    const found = await this.github.repos.getBranch({ ...this.where, branch: this.branch }).catch(unless(404));
    const classic = found?.data.protection.required_status_checks;
    const protection = classic?.enforcement_level === 'off' ? [] : (classic?.checks ?? []);
    const rulesets = (await this.rules()).flatMap((rule) =>
      rule.type === 'required_status_checks' ? (rule.parameters?.required_status_checks ?? []) : [],
    );
    const check = (name: string, app?: number | null) => ({ name, app: app && app > 0 ? app : undefined });
    return [
      ...protection.map(({ context, app_id }) => check(context, app_id)),
      ...rulesets.map(({ context, integration_id }) => check(context, integration_id)),
    ];
  }

  /** Why GitHub would refuse every merge. */
  async obstacles(method: BacklogConfig['merge_method']): Promise<string[]> {
    const { data } = await this.github.repos.get({ ...this.where });
    const obstacles: string[] = [];
    // An app's token is shown with no rights at all, whatever it has.
    if (data.permissions?.pull && !data.permissions.push)
      obstacles.push(`The account of GITHUB_TOKEN cannot merge in ${data.full_name}. Give it write access.`);
    const settings = {
      merge: data.allow_merge_commit,
      squash: data.allow_squash_merge,
      rebase: data.allow_rebase_merge,
    };
    let allowed = METHODS.filter((one) => settings[one] !== false);
    const advice = "Let Swarm's account bypass that ruleset, or set backlog.branch to another branch.";
    for (const rule of await this.bindingRules()) {
      if (rule.type === 'required_linear_history') allowed = allowed.filter((one) => one !== 'merge');
      if (rule.type === 'pull_request')
        allowed = allowed.filter((one) => rule.parameters?.allowed_merge_methods?.includes(one) ?? true);
      if (rule.type === 'merge_queue')
        obstacles.push(`${this.branch} has a merge queue, which would merge files that were not judged. ${advice}`);
      if (rule.type === 'required_signatures')
        obstacles.push(`${this.branch} requires signed commits, and Swarm does not sign its own. ${advice}`);
    }
    if (!allowed.includes(method)) {
      const cure = allowed.length > 0 ? `Set backlog.merge_method to ${allowed.join(' or ')}.` : advice;
      obstacles.push(`GitHub does not allow the merge method "${method}" on ${this.branch}. ${cure}`);
    }
    return [...new Set(obstacles)];
  }

  /** A plan without rulesets answers 403, and an older server 404. */
  private async rules() {
    const query = { ...this.where, branch: this.branch, per_page: PAGE_SIZE };
    return (await this.github.paginate(this.github.repos.getBranchRules, query).catch(unless(403, 404))) ?? [];
  }

  private async bindingRules() {
    let rules = await this.rules();
    for (const id of new Set(rules.flatMap(({ ruleset_id }) => ruleset_id ?? []))) {
      const found = await this.github.repos.getRepoRuleset({ ...this.where, ruleset_id: id }).catch(unless(403, 404));
      const mayBypass = (found?.data.current_user_can_bypass ?? 'never') !== 'never';
      if (mayBypass) rules = rules.filter(({ ruleset_id }) => ruleset_id !== id);
    }
    return rules;
  }
}
