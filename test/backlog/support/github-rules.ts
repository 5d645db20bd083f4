import { startService, type Answer } from './service';

export const ACTIONS_APP = { id: 15368, slug: 'github-actions' };
const SETTINGS = { merge: 'allow_merge_commit', squash: 'allow_squash_merge', rebase: 'allow_rebase_merge' };

export interface Run {
  name: string;
  /** Absent while it runs. */
  conclusion?: string;
  app?: { id: number; slug: string };
  log?: string;
}

/** The settings of acme/app, the rules on its `develop` and its CI, as a token that is no admin's sees them. */
export async function branchRules(git: (...args: string[]) => string) {
  const jobs: Run[] = [];
  const rules = {
    repository: { private: false, allow_merge_commit: true, allow_squash_merge: true, allow_rebase_merge: true },
    /** The role of each account that has one. */
    roles: { 'swarm-bot': 'write', friend: 'write', member: 'write', shy: 'write' } as Record<string, string>,
    /** The checks that branch protection requires, of GitHub Actions. */
    protection: [] as string[],
    ruleset: [] as { type: string; parameters? }[],
    mayBypass: false,
    mayReadChecks: true,
    /** What CI has reported on a commit, oldest first. */
    runs: (_commit: string): Run[] => [],
    statuses: (_commit: string): { context: string; state: string; description?: string }[] => [],
    /** The other host that logs are kept on. */
    logs: await startService(({ url }) => ({ text: jobs[Number(url.pathname.slice(1))].log ?? '' })),
    route,
    refusal,
  };

  function route(path: string, url: URL, isApp: boolean): Answer | undefined {
    if (path === '') {
      const permissions = { admin: false, pull: !isApp, push: !isApp && rules.roles['swarm-bot'] === 'write' };
      return { body: { ...rules.repository, full_name: 'acme/app', permissions } };
    }
    const [, user] = /^\/collaborators\/(.+)\/permission$/.exec(path) ?? [];
    if (user) {
      const role_name = rules.roles[user] ?? (rules.repository.private ? 'none' : 'read');
      return { body: { role_name, permission: role_name === 'triage' ? 'read' : role_name } };
    }
    if (path === '/branches/develop') {
      const checks = rules.protection.map((context) => ({ context, app_id: ACTIONS_APP.id }));
      const enforcement_level = checks.length > 0 ? 'non_admins' : 'off';
      return {
        body: { protection: { required_status_checks: { enforcement_level, contexts: rules.protection, checks } } },
      };
    }
    if (path === '/rules/branches/develop') return { body: rules.ruleset.map((rule) => ({ ...rule, ruleset_id: 1 })) };
    if (path === '/rulesets/1') return { body: { current_user_can_bypass: rules.mayBypass ? 'always' : 'never' } };
    const [, job] = /^\/actions\/jobs\/(\d+)\/logs$/.exec(path) ?? [];
    if (job) return { status: 302, headers: { location: `${rules.logs.url}/${Number(job) - 1}` } };

    const [, ref, list] = /^\/commits\/(.+)\/(status|check-runs)$/.exec(path) ?? [];
    if (!ref) return undefined;
    if (!rules.mayReadChecks) return { status: 403, body: { message: 'Resource not accessible by integration' } };
    // CI runs on pull requests only.
    const commit = git('rev-parse', ref) === git('rev-parse', 'develop') ? undefined : ref;
    if (list === 'status') return { body: { statuses: commit ? rules.statuses(commit) : [] } };
    const check_runs = (commit ? rules.runs(commit) : [])
      .filter(({ name }) => name === (url.searchParams.get('check_name') ?? name))
      .map((run) => ({
        id: jobs.push(run),
        name: run.name,
        status: run.conclusion ? 'completed' : 'in_progress',
        conclusion: run.conclusion ?? null,
        app: run.app ?? ACTIONS_APP,
        output: { title: null, summary: null, text: null },
        html_url: `${url.origin}/acme/app/runs/${jobs.length}`,
      }));
    return { body: { total_count: check_runs.length, check_runs } };
  }

  function refusal(commit: string, method: string): string | undefined {
    if (!rules.repository[SETTINGS[method]]) return 'This merge method is not allowed on this repository.';
    const binding = rules.mayBypass ? [] : rules.ruleset;
    if (binding.some(({ type }) => ['merge_queue', 'required_signatures'].includes(type)))
      return 'Repository rule violations found';
    const named = binding.flatMap(({ parameters }) => parameters?.required_status_checks ?? []);
    const unmet = [...rules.protection, ...named.map(({ context }) => context)].find((name) => {
      const run = rules.runs(commit).findLast((one) => one.name === name && !one.app);
      const state = run?.conclusion ?? rules.statuses(commit).find(({ context }) => context === name)?.state;
      return !['success', 'skipped', 'neutral'].includes(state);
    });
    return unmet && `Required status check "${unmet}" is expected.`;
  }

  return rules;
}
