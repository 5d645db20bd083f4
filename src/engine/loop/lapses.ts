import type { ModelReply } from '../../models/models';
import type { ToolSpec } from '../../protocol/conversation';
import type { Ending } from '../../protocol/events';
import { callInText } from './call-in-text';

export type Reply = Pick<ModelReply, 'message' | 'truncated'>;

/** A reply that has no calls and is no answer either: a call written as text, a cut-off reply, or an empty one. */
interface Lapse {
  /** What the model is told. */
  advice: string;
  /** How many in a row end the agent. */
  most: number;
  ending: Ending;
}

const CALL_IN_TEXT: Lapse = {
  advice:
    'Nothing ran: your reply has a tool call written as text, so what that call was to do is not done. ' +
    'Make it as a real tool call now. If you only meant to quote one, answer again with it in `inline code`.',
  most: 3,
  ending: {
    status: 'failed',
    text: 'The model kept writing its tool calls as text, and none of those ran. Choose a model that can call tools.',
  },
};

/** Given once. A model that sends such a reply again means it as an answer. */
const POSSIBLE_CALL: Lapse = {
  ...CALL_IN_TEXT,
  advice:
    'Part of your reply looks like a tool call written as text. Nothing ran from it. If you meant it as a call, ' +
    'make it as a real tool call now. If it is only an example, give your whole reply again.',
};

const CUT_OFF: Lapse = {
  advice:
    'Your reply reached the output limit and was cut off, so nothing ran and nobody has read it. Think less and take one step ' +
    'at a time: make your next tool call, or give your whole report, briefly.',
  most: 4,
  ending: { status: 'limit', text: "Its replies kept running past the model's output limit." },
};

const EMPTY: Lapse = {
  advice: 'Your reply was empty. Go on with the task, or give your final report.',
  most: 2,
  ending: { status: 'failed', text: 'The model gave an empty reply twice.' },
};

/** Counts an agent's lapses since its last proper reply. */
export class Lapses {
  private streak: Lapse[] = [];
  /** Replies in a row with a call in their text, whether or not they were also cut off. */
  private missedCalls = 0;

  /**
   * The lapse in a reply, if any. `isFinal` says that the agent would now end: one that waits for others may be silent.
   */
  judge({ message, truncated }: Reply, tools: readonly ToolSpec[], isFinal: boolean): Lapse | undefined {
    const { text, calls } = message;
    const likelihood = calls.length === 0 && tools.length > 0 ? callInText(text, tools) : undefined;
    // Straight after a certain one, a possible one is another try at it.
    const missed = likelihood === 'certain' || (likelihood === 'possible' && this.missedCalls > 0);
    this.missedCalls = missed ? this.missedCalls + 1 : 0;
    let lapse: Lapse | undefined;
    if (truncated && calls.length === 0) lapse = CUT_OFF;
    else if (missed) lapse = CALL_IN_TEXT;
    else if (likelihood && !this.streak.includes(POSSIBLE_CALL)) lapse = POSSIBLE_CALL;
    else if (isFinal && calls.length === 0 && !text.trim()) lapse = EMPTY;
    this.streak = lapse ? [...this.streak, lapse] : [];
    return lapse;
  }

  isTooMany(lapse: Lapse): boolean {
    return this.streak.filter((one) => one === lapse).length >= lapse.most;
  }

  /** A call is forced only once the model has had its chance to say that it was quoting. */
  get mustCall(): boolean {
    return this.missedCalls > 1;
  }
}
