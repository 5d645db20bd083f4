import { describeProposal } from '../backlog/tickets/proposals';
import type { Person, Watcher } from '../backlog/session/session';
import { ROOT } from '../protocol/state';
import { askLine } from './ask-line';
import type { Flags } from './flags';
import { complain } from './output';
import { progressLine } from './progress';
import { TerminalPrompts } from './prompts';

export function terminalWatcher(flags: Flags, attended: boolean): Watcher {
  return {
    say: complain,
    onRun(run) {
      const prompts = attended ? new TerminalPrompts(run) : undefined;
      const [name] = run.state.summary.goal.split(':');
      complain(`${run.state.summary.goal} (run ${run.id})`);
      return run.subscribe((event) => {
        if (event.type === 'text.streamed') return;
        if (flags.json) return void process.stdout.write(`${JSON.stringify({ ...event, run: run.id })}\n`);
        // Tickets run side by side, so each line names its ticket and stage.
        const line = progressLine(event, run.state)?.replace(/^\[.*?\]/, () => `[${name}]`);
        if (line) void (prompts ? prompts.show(line) : complain(line));
      });
    },
  };
}

async function ask(question: string, signal: AbortSignal): Promise<string> {
  return askLine(question, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw error;
  });
}

const isYes = (typed: string) => /^y(?:es)?$/i.test(typed);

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
    for (const [index, proposal] of proposals.entries())
      complain(`\n${index + 1}. ${describeProposal(proposal)}\n${proposal.body.replace(/^/gm, '   ')}`);
    for (;;) {
      const typed = await ask('\nCreate these? y: all, n: none, or their numbers > ', signal);
      if (!typed) return undefined;
      if (isYes(typed)) return proposals;
      if (/^no?$/i.test(typed)) return [];
      const numbers = typed.split(/[\s,]+/).map(Number);
      if (numbers.every((number) => proposals[number - 1]))
        return proposals.filter((_, index) => numbers.includes(index + 1));
    }
  },

  async attend(run, signal) {
    const { pause, caps } = run.state.summary;
    if (pause) {
      const atCap = pause.cause === 'cap';
      if (!isYes(await ask(`${pause.message} ${atCap ? 'Double it' : 'Try again'}? [y/N] `, signal))) return false;
      if (atCap) await run.send({ type: 'configure', caps: { cost: caps.cost * 2, tokens: caps.tokens * 2 } });
      await run.send({ type: 'continue' });
      return true;
    }
    const said = run.logs.of(ROOT).findLast((entry) => entry.kind === 'text')?.text ?? '';
    const text = await ask(`\n${said}\n\n(An empty line ends the conversation.) > `, signal);
    if (text) await run.send({ type: 'message', agent: ROOT, text });
    return Boolean(text);
  },
};
