import * as vscode from 'vscode';
import { describeCaps } from '../../protocol/caps';
import { chosenSettings } from '../../protocol/composer/choices';
import { Refusal } from '../../protocol/errors';
import { statedBudget } from '../../protocol/stated-budget';
import { plural } from '../../protocol/views/format';
import { orCancel, withoutLinks } from '../commands';
import { rememberedChoices, rememberedComposer } from '../composer/memory';
import { startRun } from '../composer/requests';
import type { Session } from '../session';
import { defaultsOf } from '../sidebar/setup';
import type { Sidebar } from '../sidebar/view';

/** Start Swarm, with what is set and attached in the composer. A keybinding or another extension may give the task. */
export async function startSwarm(session: Session, sidebar: Sidebar, given?: unknown): Promise<void> {
  await session.chooseFolder();
  const host = await session.readyHost();
  // Read anew each time, since the user can change the composer while the box is open.
  const composed = () => ({
    ...rememberedComposer(session.context),
    ...chosenSettings(defaultsOf(host.project().config), rememberedChoices(session.context)),
  });
  const summary = (task: string) => {
    const { solo, plan, budget, mode, caps, check, attachments } = composed();
    const agents = statedBudget(task) ?? budget;
    const parts = [
      host.project().config.model,
      solo && 'solo',
      plan && 'plan first',
      plural(agents, 'agent'),
      `${mode} mode`,
      describeCaps(caps),
      check && `check: ${check}`,
      attachments.length > 0 && `${attachments.length} attached`,
    ];
    return withoutLinks(`What should the swarm do? ${parts.filter(Boolean).join(' · ')}.`);
  };
  const start = async (task: string) => {
    const { draftIn, ...request } = composed();
    await startRun(session, host, { task, ...request });
    const { attachments } = request;
    if (attachments.length > 0) sidebar.post({ type: 'attachmentsSent', draftIn, attachments });
  };
  await (typeof given === 'string' ? start(given) : askUntilStarted(summary, start));
  await session.reveal();
}

/** A refused task, such as one with a mistyped @name, comes back in the box with the reason. */
async function askUntilStarted(
  summary: (task: string) => string,
  start: (task: string) => Promise<void>,
  refused?: { task: string; reason: string },
): Promise<void> {
  const { task: value = '', reason } = refused ?? {};
  const task = await orCancel(
    vscode.window.showInputBox({
      title: 'Start Swarm',
      placeHolder: 'agent budget 10. Build a hotel booking app with an API and a web page',
      prompt: reason ?? summary(''),
      value,
      valueSelection: [value.length, value.length],
      ignoreFocusOut: true,
      validateInput(text) {
        if (!text.trim()) return 'Say what the swarm should do.';
        if (text === value || statedBudget(text) === undefined) return undefined;
        return { message: summary(text), severity: vscode.InputBoxValidationSeverity.Info };
      },
    }),
  );
  try {
    await start(task);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await askUntilStarted(summary, start, { task, reason: withoutLinks(error.message) });
  }
}
