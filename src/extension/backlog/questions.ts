import * as vscode from 'vscode';
import { describeProposal } from '../../backlog/tickets/proposals';
import type { Person, Question } from '../../backlog/session/session';
import { movesAgain } from '../../backlog/stages/stage-run';
import type { Proposal } from '../../tools/submit-result';
import { withoutLinks } from '../commands';
import { showText } from './texts';

const LATER = 'Not Now';

/** Something that the backlog waits for the user to answer. */
export interface Pending {
  text: string;
  ticket?: string;
  /** Puts the question. Dismissing it leaves it pending. */
  ask: () => Promise<void>;
}

/** The user in the editor. A question never takes the focus by itself: it waits in the view, with a notification. */
export class Questions implements Person {
  readonly pending = new Set<Pending>();
  readonly attend = movesAgain;

  constructor(private readonly onChange: () => void) {}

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
    const text = `The product owner proposes ${proposals.length === 1 ? 'a ticket' : `${proposals.length} tickets`}.`;
    return this.wait({ text }, signal, async (answer) => {
      await showText(
        'Proposed tickets',
        proposals.map((one) => `# ${describeProposal(one)}\n\n${one.body}`).join('\n\n'),
      );
      const items = proposals.map((one) => ({ label: one.title, description: `role:${one.role}`, picked: true, one }));
      const options = { title: 'Create these tickets?', canPickMany: true, ignoreFocusOut: true } as const;
      const picked = await vscode.window.showQuickPick(items, options);
      if (picked) answer(picked.map(({ one }) => one));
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
        this.pending.delete(pending);
        this.onChange();
        resolve(given);
      };
      const pending: Pending = { ...about, ask: async () => (this.pending.has(pending) ? ask(settle) : undefined) };
      signal.addEventListener('abort', giveUp);
      this.pending.add(pending);
      this.onChange();
      void vscode.window
        .showInformationMessage(withoutLinks(about.text), 'Answer…')
        .then((chosen) => chosen && pending.ask());
    });
    signal.throwIfAborted();
    return answer;
  }
}
