import * as vscode from 'vscode';
import type { Session } from '../session';
import { recall, remember } from './memory';
import { LATER, type Questions } from './questions';

const GO_ON = 'Go On';

/** Offers to go on with the work that a reload or a crash stopped. Returns the function that withdraws the offer. */
export function offerToGoOn(session: Session, questions: Questions): (() => void) | undefined {
  const { work } = recall(session.context);
  if (!work) return undefined;
  const name = work.isAutopilot ? 'The autopilot' : `Work on ${work.tickets.join(', ')}`;
  const text = `${name} stopped when the window closed or reloaded.`;
  const ask = async () => {
    // The autopilot has a confirmation of its own, with what it would do.
    const picked = work.isAutopilot
      ? GO_ON
      : await vscode.window.showInformationMessage(text, { modal: true }, GO_ON, LATER);
    if (!picked) return;
    // That confirmation may be dismissed too, so the autopilot's offer stays until work starts.
    if (!work.isAutopilot) withdraw();
    remember(session.context, { work: undefined });
    if (picked === LATER) return;
    session.useFolder(work.folder);
    if (work.isAutopilot) await vscode.commands.executeCommand('swarm.backlog.auto');
    else for (const id of work.tickets) void vscode.commands.executeCommand('swarm.backlog.run', id);
  };
  const withdraw = questions.add({ text, ask }, `${GO_ON}…`);
  return withdraw;
}
