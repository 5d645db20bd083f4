import type { StageRequest } from '../../../src/backlog/stages/request';
import { call, type Reply, type Script, type Turn } from '../../support/model-server';
import { bash, write } from '../../support/scripts';

export { bash, write };

export const submit = (verdict: string, summary: string, more = {}) =>
  call('SubmitResult', { verdict, summary, ...more });

export interface StageTurn extends Turn {
  /** A role, or `refill`, `audit` or `po`. A scripted runner also plays `check`. */
  role: string;
  /** The ticket's title. */
  title: string;
  /** From a scripted runner: the request, and a file's text in the commit that the request is about. */
  request?: StageRequest;
  show?: (name: string) => string;
}

export function stageOf(turn: Pick<Turn, 'task'>): StageTurn {
  const [, role, title = ''] = /^# Stage (\w+) of ticket \S+: (.*)$/m.exec(turn.task) ?? [];
  const other = /^# Refill/m.test(turn.task) ? 'refill' : /^# Audit/m.test(turn.task) ? 'audit' : 'po';
  return { ...turn, role: role ?? other, title };
}

export const fileFor = (title: string) => `${title.toLowerCase().replace(/\W+/g, '-')}.txt`;

export type Play = (turn: StageTurn) => Reply | Promise<Reply>;

/** A team whose every stage passes, and whose developer writes one file, unless `play` has a reply of its own. */
export function team(play: Play = () => undefined): Script {
  return async (turn) => {
    const stage = stageOf(turn);
    const reply = await play(stage);
    if (reply || turn.response.headersSent) return reply;
    const pass = submit('pass', `The ${stage.role} stage is happy with ${stage.title}.`);
    if (stage.role !== 'implementation' || turn.step > 0) return pass;
    return [bash(`echo built > ${fileFor(stage.title)}`), pass];
  };
}
