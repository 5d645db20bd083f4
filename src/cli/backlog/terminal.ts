import { describeLostBlockers, describeProposal, type Person, type Watcher } from '../../backlog';
import { raisedCaps } from '../../protocol/caps';
import { agentOf, ROOT } from '../../protocol/state';
import type { Proposal } from '../../tools/submit-result';
import type { Flags } from '../flags';
import { askLine } from '../terminal/ask-line';
import { printErr } from '../terminal/output';
import { eventPrinter } from '../terminal/progress';

export function terminalWatcher(flags: Flags, attended: boolean): Watcher {
  return {
    say: printErr,
    onRun(run, ticket) {
      printErr(`${run.state.summary.goal} (run ${run.id})`);
      return run.subscribe(eventPrinter(run, { json: flags.json, attended, among: { ticket } }));
    },
  };
}

export async function ask(question: string, signal: AbortSignal): Promise<string> {
  return askLine(question, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw error;
  });
}

const isYes = (typed: string) => /^y(?:es)?$/i.test(typed);

export function listProposals(proposals: Proposal[]): void {
  for (const [index, proposal] of proposals.entries())
    printErr(`\n${index + 1}. ${describeProposal(proposal)}\n${proposal.body.replace(/^/gm, '   ')}`);
}

/** The listed proposals that the user chooses, or the line that they typed when it is not a choice. */
export async function askWhich(proposals: Proposal[], signal: AbortSignal, hint: string): Promise<Proposal[] | string> {
  for (;;) {
    const typed = await ask(`\nCreate these? ${hint} > `, signal);
    if (isYes(typed)) return proposals;
    if (/^no?$/i.test(typed)) return [];
    if (!/^\d[\d\s,]*$/.test(typed)) return typed;
    const numbers = typed
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(Number);
    if (!numbers.every((number) => proposals[number - 1])) continue;
    const chosen = proposals.filter((_, index) => numbers.includes(index + 1));
    const lost = describeLostBlockers(proposals, chosen);
    if (lost.length === 0 || isYes(await ask(`${lost.join('\n')}\nCreate anyway? [y/N] `, signal))) return chosen;
  }
}

export const terminalPerson: Person = {
  async choose({ text, detail, options }, signal) {
    const question = detail ? `\n${detail}\n${text}` : text;
    if (options.length === 1) return isYes(await ask(`${question} [y/N] `, signal)) ? options[0] : undefined;
    const typed = await ask(
      [question, ...options.map((option, index) => `  ${index + 1}. ${option}`), '> '].join('\n'),
      signal,
    );
    return options[Number(typed) - 1] ?? options.find((option) => option === typed);
  },

  async approve(proposals, signal) {
    listProposals(proposals);
    for (;;) {
      const answer = await askWhich(proposals, signal, 'y: all, n: none, or their numbers');
      if (typeof answer !== 'string') return answer;
      if (!answer) return undefined;
    }
  },

  async attend(run, signal) {
    const { pause, caps } = run.state.summary;
    if (!pause) return true;
    const atCap = pause.cause === 'cap';
    if (!isYes(await ask(`${pause.message} ${atCap ? 'Double it' : 'Try again'}? [y/N] `, signal))) return false;
    if (atCap) await run.send({ type: 'configure', caps: raisedCaps(caps, agentOf(run.state, ROOT).subtreeUsage) });
    await run.send({ type: 'continue' });
    return true;
  },
};
