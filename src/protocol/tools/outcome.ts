import { Refusal } from '../errors';
import type { CallOutcome, ToolResult } from '../events';

/** What a model reads of a call that did not run to its end. */
export const OUTCOME_TEXTS = {
  stopped: 'Not run: you were stopped.',
  held: 'Not run: the user has written to you since you made this call. Read the message, and call again only if it allows.',
  interrupted:
    'This call was interrupted, and was not run again. It may have had all, some or none of its effect. Check first.',
};

/** What a person reads. */
export const OUTCOME_LABELS: Record<CallOutcome, string> = {
  denied: 'denied',
  stopped: 'stopped',
  held: 'not run',
  interrupted: 'interrupted',
};

/** Journals of format 1 have no outcomes, only these words. A program's own "Permission denied" is a failure. */
const STORED_WORDS: [CallOutcome, RegExp][] = [
  ['denied', /^The user denied this\. (?:Their reason: |Do not retry it\.)/],
  ['denied', /^Permission denied(?:: this needs approval, and|\. .* Do not try another way around this\.)/],
  ['stopped', /^Not run: you were stopped\./],
  ['interrupted', /^This call was interrupted, and was not run again\./],
];

/** A result with its outcome, whichever format it was stored in. */
export function withOutcome(result: ToolResult): ToolResult {
  if (!result.isError || result.outcome || result.command) return result;
  const [outcome] = STORED_WORDS.find(([, words]) => words.test(result.text)) ?? [];
  return outcome ? { ...result, outcome } : result;
}

/** Ends a call that was kept from running, which is not a failure of the call. */
export class CallPrevented extends Refusal {
  constructor(
    readonly outcome: CallOutcome,
    message: string,
  ) {
    super(message);
  }
}

/** The user's own refusal at a prompt. */
export class DeniedByUser extends CallPrevented {
  constructor(readonly reason: string | undefined) {
    super('denied', `The user denied this. ${reason ? `Their reason: ${reason}` : 'Do not retry it.'}`);
  }
}
