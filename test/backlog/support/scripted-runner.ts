import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { commitMessage } from '../../../src/backlog/git/catch-up';
import type { AgentRequest, StageReport, StageRequest } from '../../../src/backlog/stages/request';
import { noUsage } from '../../../src/protocol/usage';
import { Proposal } from '../../../src/tools/submit-result';
import type { Scratch } from '../../support/scratch';
import { fileFor, stageOf, submit, write, type Play, type StageTurn } from './team';

const asJson = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

/**
 * A `StageRunner` with no checkout, agent or model, as if the stages ran elsewhere: it sees only JSON, and commits
 * with git's plumbing. `play` answers once for each stage, with `submit` and `write` calls.
 * `submit('fail')` fails a check.
 */
export function scriptedRunner({ root, folder, env }: Scratch, play: Play = () => undefined) {
  const turns: StageTurn[] = [];
  /** By branch, the files that its stages have written. */
  const written: Record<string, Record<string, string>> = {};
  const options = { cwd: folder, env: { ...env, GIT_INDEX_FILE: path.join(root, 'runner-index') } };
  const git = (args: string[], input = '') => execFileSync('git', args, { ...options, input, encoding: 'utf8' }).trim();

  function commit({ build, base, role, ticket }: AgentRequest, files: Record<string, string>): string {
    const ref = `refs/heads/${build.branch}`;
    const head = git(['for-each-ref', '--format=%(objectname)', ref]) || base;
    if (Object.keys(files).length === 0) return head;
    const merges = build.mergesBase && head !== base;
    written[ref] = { ...(head !== base && written[ref]), ...files };
    git(['read-tree', merges ? base : head]);
    for (const [name, content] of Object.entries(merges ? written[ref] : files))
      git(['update-index', '--add', '--cacheinfo', `100644,${git(['hash-object', '-w', '--stdin'], content)},${name}`]);
    const message = commitMessage(ticket.title, ticket.ticket, role, merges || head === base ? base : undefined);
    const made = git(['commit-tree', git(['write-tree']), '-p', head, ...(merges ? ['-p', base] : [])], message);
    git(['update-ref', ref, made]);
    return made;
  }

  async function answer(request: StageRequest): Promise<StageReport> {
    if (JSON.stringify(request).includes(root)) throw new Error('The request names a local path.');
    const commitSeen = request.kind === 'check' ? request.commit : (request.judge?.head ?? request.base);
    const seen = {
      step: 0,
      request,
      show: (name: string) => git(['ls-tree', commitSeen, name]) && git(['show', `${commitSeen}:${name}`]),
    };
    if (request.kind === 'check') {
      const { verdict, summary } = (await play({ ...seen, role: 'check', title: '', task: '' }))?.args ?? {};
      const failure = { exitCode: 1, summary: `The check \`${request.command}\` exited with 1`, output: summary };
      return verdict === 'fail' ? { failure } : {};
    }
    const turn = stageOf({ ...seen, task: [request.brief, request.backlog].join('\n\n') });
    const run = `run-${turns.push(turn)}`;
    const pass = submit('pass', `The ${turn.role} stage is happy with ${turn.title}.`);
    const usual = turn.role === 'implementation' ? [write(fileFor(turn.title), 'built\n'), pass] : pass;
    const calls = [(await play(turn)) || usual].flat();
    const files = calls.filter(({ name }) => name === 'Write').map(({ args }) => [args.file_path, args.content]);
    const { tickets = [], ...given } = calls.at(-1).args;
    return {
      ...{ run, receipt: 'Nothing was run.', usage: noUsage(), spent: noUsage() },
      result: { findings: [], assumptions: [], ...given, tickets: tickets.map((one) => Proposal.parse(one)) },
      commit: request.build ? commit(request, Object.fromEntries(files)) : request.judge?.head,
    };
  }

  return { turns, run: async (request: StageRequest) => asJson(await answer(asJson(request))) };
}
