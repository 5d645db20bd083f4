import * as vscode from 'vscode';
import { describeLostBlockers, describeProposal, movesAgain, type Person, type Question } from '../../backlog';
import type { Proposal } from '../../tools/submit-result';
import { withoutLinks } from '../commands';
import { showWaitingNotice } from '../waiting-notice';
import { showText } from './texts';

export const LATER = 'Not Now';

/** Something that the backlog waits for the user to answer. */
export interface Pending {
  text: string;
  ticket?: string;
  /** The conversation that the question comes from. */
  run?: string;
  /** Asks the question. Dismissing it leaves it pending. */
  ask: () => Promise<void>;
}

/** The user in the editor. A question never takes the focus by itself: it waits in the view, with a notification. */
export class Questions implements Person {
  readonly pending = new Map<number, Pending>();
  readonly attend = movesAgain;
  private lastId = 0;

  constructor(private readonly onChange: () => void) {}

  /** Returns the function that withdraws the question, and its notification with it. */
  add(question: Pending, action = 'Answer…'): () => void {
    const id = ++this.lastId;
    const notice = showWaitingNotice(question.text, {
      title: action,
      command: 'swarm.backlog.answer',
      arguments: [id],
    });
    this.pending.set(id, question);
    this.onChange();
    return () => {
      notice.dispose();
      if (this.pending.delete(id)) this.onChange();
    };
  }

  choose({ ticket, text, detail, options }: Question, signal: AbortSignal): Promise<string | undefined> {
    return this.wait({ ticket, text }, signal, async (answer) => {
      const picked =
        options.length > 2
          ? await vscode.window.showQuickPick([...options, LATER], { title: text, placeHolder: detail })
          : await vscode.window.showInformationMessage(withoutLinks(text), { modal: true, detail }, ...options, LATER);
      if (picked) answer(picked === LATER ? undefined : picked);
    });
  }

  approve(proposals: Proposal[], signal: AbortSignal): Promise<Proposal[] | undefined> {
    return this.wait({ text: describeOffer(proposals) }, signal, async (answer) => {
      const picked = await pickProposals(proposals);
      if (picked) answer(picked);
    });
  }

  private async wait<Answer>(
    about: Omit<Pending, 'ask'>,
    signal: AbortSignal,
    ask: (answer: (given: Answer | undefined) => void) => Promise<void>,
  ): Promise<Answer | undefined> {
    signal.throwIfAborted();
    const answer = await new Promise<Answer | undefined>((resolve) => {
      const giveUp = () => settle(undefined);
      const settle = (given: Answer | undefined) => {
        signal.removeEventListener('abort', giveUp);
        withdraw();
        resolve(given);
      };
      signal.addEventListener('abort', giveUp);
      const withdraw = this.add({ ...about, ask: () => ask(settle) });
    });
    signal.throwIfAborted();
    return answer;
  }
}

export function describeOffer({ length }: Proposal[]): string {
  return `The product owner proposes ${length === 1 ? 'a ticket' : `${length} tickets`}.`;
}

/** Shows the proposals in full, and returns those that the user leaves ticked. Undefined when they dismiss the list. */
export async function pickProposals(
  proposals: Proposal[],
  notes: string[] = [],
  token?: vscode.CancellationToken,
): Promise<Proposal[] | undefined> {
  const described = proposals.map((one) => `# ${describeProposal(one)}\n\n${one.body}`);
  await showText('Proposed tickets', [...notes, ...described].join('\n\n'));
  const options = { title: 'Create these tickets?', canPickMany: true, ignoreFocusOut: true } as const;
  for (let chosen = proposals; ;) {
    const items = proposals.map((one) => ({
      label: one.title,
      description: `role:${one.role}${one.blocked_by.length > 0 ? `, after ${one.blocked_by.join('; ')}` : ''}`,
      picked: chosen.includes(one),
      one,
    }));
    const picked = await vscode.window.showQuickPick(items, options, token);
    if (!picked) return undefined;
    chosen = picked.map(({ one }) => one);
    const detail = describeLostBlockers(proposals, chosen).join('\n');
    const warning = 'Create tickets without what they depend on?';
    if (!detail || (await vscode.window.showWarningMessage(warning, { modal: true, detail }, 'Create Anyway')))
      return chosen;
  }
}
