import { Outage, type Backlog, type Offer } from '../../backlog';
import type { Run } from '../../engine';
import { Refusal } from '../../protocol/errors';
import { ROOT } from '../../protocol/state';
import type { Proposal } from '../../tools/submit-result';
import { printErr } from '../terminal/output';
import { ask, askWhich, listProposals, terminalPerson } from './terminal';

/**
 * Talks with the product owner until the user settles a proposal or leaves. Returns the IDs of the new tickets.
 * `backlog` never takes the lease: `openBacklog` gives one that holds it for as long as creating takes.
 */
export async function talkToProductOwner(
  backlog: Backlog,
  topic: string,
  openBacklog: () => Promise<Backlog>,
): Promise<string[]> {
  const { signal } = backlog;
  let offer: Offer = { tickets: [], notes: [] };
  const run = await backlog.talkToProductOwner({ topic }, (newer) => (offer = newer));
  const stop = () => run.send({ type: 'stop' }).catch(() => undefined);
  signal.addEventListener('abort', () => void stop());
  if (signal.aborted) void stop();
  const release = backlog.watch(run);
  try {
    for (let shown = offer; ;) {
      await run.settled();
      signal.throwIfAborted();
      if (run.isActive) {
        backlog.capReached.throwIfAborted();
        if (await terminalPerson.attend(run, signal)) continue;
        return [];
      }
      printErr(`\n${lastReply(run)}`);
      if (offer !== shown) {
        listProposals(offer.tickets);
        for (const note of offer.notes) printErr(`\n${note}`);
      }
      shown = offer;
      const answer =
        offer.tickets.length > 0
          ? await settle(offer.tickets, signal, openBacklog)
          : await ask('\n(An empty line ends the conversation.) > ', signal);
      if (typeof answer !== 'string') return answer;
      if (!answer) return [];
      await run.send({ type: 'message', agent: ROOT, text: answer });
    }
  } finally {
    if (run.isActive) await stop();
    await run.close();
    release();
  }
}

/** The IDs of the tickets that were created, or else what the user says to the product owner. */
async function settle(proposals: Proposal[], signal: AbortSignal, openBacklog: () => Promise<Backlog>) {
  for (;;) {
    const answer = await askWhich(proposals, signal, 'y: all, n: none, their numbers, or say what to change');
    if (typeof answer === 'string') return answer;
    if (answer.length === 0) return [];
    const writer = await openBacklog();
    try {
      return await writer.createProposed(answer);
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof Outage)) throw error;
      printErr(`${error.message} The proposal still waits.`);
    } finally {
      await writer.close();
    }
  }
}

function lastReply({ logs }: Run): string {
  const last = logs.of(ROOT).findLast((entry) => (entry.kind === 'text' || entry.kind === 'end') && entry.text);
  return last && 'text' in last ? (last.text ?? '') : '';
}
