import { stripVTControlCharacters } from 'node:util';
import type { Octokit } from '@octokit/rest';
import { PAGE_SIZE, type Where } from '../trackers/github-client';
import { requestSignal } from '../trackers/tracker';
import type { RequiredCheck } from './branch-rules';

export interface CheckResult {
  name: string;
  /** A `missing` check has not started. One that is cancelled or needs approval is `pending`: no fix would help. */
  state: 'passed' | 'failed' | 'pending' | 'missing';
  /** GitHub's own word for the state. */
  status?: string;
  /** What the check says of itself, with its address. */
  report?: string;
  /** A job of GitHub Actions, which has a log. */
  job?: number;
}

const PASSES = ['success', 'neutral', 'skipped'];
const FAILURES = ['failure', 'error', 'timed_out', 'startup_failure'];
const LOG_TAIL = 1_000_000;

/** The check runs and the statuses of a commit on GitHub. */
export class CommitChecks {
  constructor(
    private readonly github: Octokit,
    private readonly where: Where,
  ) {}

  /** A name that is both a check run and a status has two results. */
  async results(ref: string, required: RequiredCheck[]): Promise<CheckResult[]> {
    if (required.length === 0) return [];
    const query = { ...this.where, ref, per_page: PAGE_SIZE };
    const { statuses } = (await this.github.repos.getCombinedStatusForRef(query)).data;
    const results: CheckResult[] = [];
    for (const { name, app } of required) {
      const { check_runs: runs } = (await this.github.checks.listForRef({ ...query, check_name: name })).data;
      const [run] = runs.filter((one) => !app || one.app?.id === app).sort((a, b) => Number(b.id) - Number(a.id));
      const status = statuses.find(({ context }) => context === name);
      if (run) {
        const { title, summary, text } = run.output;
        const job = run.app?.slug === 'github-actions' ? Number(run.id) : undefined;
        results.push({ ...resultOf(name, run.conclusion ?? run.status, [text, title, summary, run.html_url]), job });
      }
      if (status) results.push(resultOf(name, status.state, [status.description, status.target_url]));
      if (!run && !status) results.push({ name, state: 'missing' });
    }
    return results;
  }

  /** The end of a job's log, as far as its last error: the steps that clean up come after that. */
  async log(job_id: number, signal: AbortSignal): Promise<string> {
    // The log is on another host, which must not see the token.
    const request = { redirect: 'manual' } as const;
    const { headers } = await this.github.actions.downloadJobLogsForWorkflowRun({ ...this.where, job_id, request });
    const response = await fetch(headers.location ?? '', { signal: requestSignal(signal) });
    if (!response.ok || !response.body) throw new Error(`Its host answered with status ${response.status}.`);
    let tail = '';
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream()))
      tail = (tail + chunk).slice(-LOG_TAIL);
    const lines = stripVTControlCharacters(tail)
      .split(/\r?\n/)
      .map((line) => line.replace(/^\d{4}-[\d-]+T[\d:.]+Z /, ''));
    return lines.slice(0, lines.findLastIndex((line) => line.startsWith('##[error]')) + 1 || undefined).join('\n');
  }
}

function resultOf(name: string, status: string, report: (string | null)[]): CheckResult {
  const state = PASSES.includes(status) ? 'passed' : FAILURES.includes(status) ? 'failed' : 'pending';
  return { name, state, status, report: report.filter(Boolean).join('\n') };
}
