import { Withdrawn } from '../git/pull-requests';
import type { Chain } from '../tickets/chain';
import { recordsOf } from '../tickets/records';
import type { Ticket } from '../tickets/ticket';
import type { StepContext } from './context';

const causeOf = (url: string) => `withdrawn ${url}`;

/**
 * Takes a step of a chain, unless a person has closed its pull request or pointed it elsewhere. That blocks the ticket,
 * once: whoever takes it up again gets a new pull request.
 */
export async function unlessWithdrawn<Result>(
  { session, pulls }: StepContext,
  ticket: Ticket,
  chain: Chain | undefined,
  step: () => Promise<Result>,
): Promise<Result | undefined> {
  const records = chain?.tickets.flatMap(recordsOf) ?? [];
  const urls = new Set(records.flatMap(({ pull }) => pull ?? []));
  try {
    for (const url of urls) {
      if (!records.some(({ cause }) => cause === causeOf(url)))
        await pulls?.follow({ url, number: Number(url.split('/').at(-1)) });
    }
    return await step();
  } catch (error) {
    if (!(error instanceof Withdrawn)) throw error;
    await session.store.block(ticket, causeOf(error.url), error.message);
    return undefined;
  }
}
