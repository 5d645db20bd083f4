import type * as vscode from 'vscode';
import { AccessDenied, CannotStart, Outage, SetupProblem, UnreadableTicket, type SetupKind } from '../../backlog';
import { messageOf } from '../../protocol/errors';
import { GitError } from '../../workspace/git/git';
import { Obstacle } from '../commands';

export const SHOW_LOG = { title: 'Show Log', command: 'swarm.backlog.log' };
export const STOP_WORK = { title: 'Stop Backlog Work', command: 'swarm.backlog.stop' };
const CONFIGURE = { title: 'Open Configuration', command: 'swarm.backlog.configure' };
const SET_UP_MODEL = { title: 'Set Up a Model', command: 'swarm.setUpModel' };
const SOURCE_CONTROL = { title: 'Open Source Control', command: 'workbench.view.scm' };
const SET_TOKEN = { title: 'Set Tracker Token', command: 'swarm.backlog.token' };

const BUTTONS: Record<SetupKind, vscode.Command[]> = {
  noModel: [SET_UP_MODEL],
  unusableModel: [SET_UP_MODEL, { title: 'Check Set-up', command: 'swarm.checkSetUp' }],
  modelRefused: [SET_UP_MODEL],
  noMode: [{ title: 'Open Settings', command: 'swarm.openSettings' }],
  noCheck: [CONFIGURE],
  unaccepted: [{ title: 'Review Settings', command: 'swarm.reviewRepository' }],
  configuration: [CONFIGURE],
  noRepository: [SOURCE_CONTROL],
  noCommit: [SOURCE_CONTROL],
  noBranch: [{ title: 'Create Branch', command: 'swarm.backlog.createBranch' }],
  branchInUse: [SOURCE_CONTROL],
};

/** An error as the editor shows it. */
export interface Explanation {
  text: string;
  buttons: vscode.Command[];
  /** Git's own words, for the log. */
  detail?: string;
}

export function explain(error: unknown): Explanation {
  if (error instanceof CannotStart) {
    const all = error.obstacles.map(explain);
    return {
      text: ['The autopilot cannot start.', ...all.map(({ text }) => text)].join(' '),
      buttons: [...new Set(all.flatMap(({ buttons }) => buttons))],
      detail: all.flatMap(({ detail }) => detail ?? []).join('\n'),
    };
  }
  const causes = causesOf(error);
  const text = messageOf(error);
  const gitWords = causes.find((cause) => cause instanceof GitError)?.message;
  if (!gitWords) return { text, buttons: causes.flatMap(buttonsFor) };
  const own = text.replace(gitWords, '').trim().replace(/:$/, '.');
  const reason = causes.some((cause) => cause instanceof AccessDenied)
    ? 'The git remote does not let you in. Check that you can push to it.'
    : causes.some((cause) => cause instanceof Outage)
      ? 'The git remote cannot be reached.'
      : '';
  const summary = own.includes(reason) ? own : `${own} ${reason}`.trim();
  // The tracker's token does not open the git remote.
  const buttons = causes.flatMap(buttonsFor).filter((button) => button !== SET_TOKEN);
  return {
    text: summary || 'Git could not do what the backlog needed.',
    buttons: [...new Set([...buttons, SHOW_LOG])],
    detail: text.includes(gitWords) ? text : `${text} ${gitWords}`,
  };
}

export function openingLink(link: string): vscode.Command {
  return { title: 'Open Ticket', command: 'swarm.backlog.openLink', arguments: [link] };
}

function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}

function buttonsFor(error: Error): vscode.Command[] {
  if (error instanceof Obstacle) return [error.next, ...error.others];
  if (error instanceof SetupProblem) return BUTTONS[error.kind];
  if (error instanceof AccessDenied) return [SET_TOKEN];
  return error instanceof UnreadableTicket && error.problem.link ? [openingLink(error.problem.link)] : [];
}
