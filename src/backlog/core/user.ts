import type { Run } from '../../engine';
import type { Proposal } from '../../tools/submit-result';

export interface Question {
  ticket?: string;
  text: string;
  detail?: string;
  options: string[];
}

/** The user, when there is one to ask. Each method gives up when the signal aborts. */
export interface Person {
  /** Undefined leaves the matter open. */
  choose(question: Question, signal: AbortSignal): Promise<string | undefined>;
  /** The proposals that may be created. Undefined leaves the matter open. */
  approve(proposals: Proposal[], signal: AbortSignal): Promise<Proposal[] | undefined>;
  /** Deals with a paused run. True once the run goes on, false to give it up. */
  attend(run: Run, signal: AbortSignal): Promise<boolean>;
}

/** A merged ticket, as the host, the digest and the webhook are told of it. */
export interface Delivery {
  ticket: string;
  title: string;
  /** The branch that the ticket was merged into. */
  branch: string;
  /** The head of the ticket's branch. */
  commit: string | undefined;
  mergeCommit: string | undefined;
  pullRequest: string | undefined;
  assumptions: string[];
  /** Dollars, for the tokens whose price is known. */
  cost: number;
  /** A model with no listed price was counted at the highest price of models like it. */
  costIsUpperBound?: boolean;
  /** The delivery as text for people. */
  text: string;
}

/** How a host follows the work. */
export interface Watcher {
  say(text: string): void;
  /** Follows `say`, for what the user should not have to find in a log. */
  highlight?(text: string): void;
  /** Returns the function to call once the run is closed. */
  onRun(run: Run, ticket?: string): () => void;
  /** A ticket, or what is running, has changed. */
  onChange?(): void;
  onDelivery?(delivery: Delivery): void;
}
