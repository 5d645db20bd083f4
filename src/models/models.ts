import type { AssistantMessage, Image } from '../protocol/conversation';
import type { Usage } from '../protocol/usage';
import type { ModelRequest, StreamOptions } from './provider';

export interface CallOptions extends StreamOptions {
  /** The request passes the queue, as the user's conversation with the root does. */
  urgent: boolean;
  /** The text streamed so far is void: the request will be tried again. */
  onRestart: () => void;
  /** Some of the reply has come, so the provider has read the prompt. */
  onReplying?: () => void;
  /** The request waits, in the queue or until a time. */
  onDelay: (reason: string, until?: number) => void;
  /**
   * Called with a slot in hand, just before each attempt. It returns nothing to let the attempt go. If it returns a
   * promise, the gateway gives the slot back, awaits the promise and queues again.
   */
  admit: () => Promise<void> | undefined;
  /** Asked after `admit`: a lower output limit for this attempt. */
  outputLimit?: () => number | undefined;
  /** Called once after each admitted attempt. For one that broke off in mid-stream, `wasted` estimates its bill. */
  onAttemptEnd: (wasted?: Usage) => void;
}

export interface ModelReply {
  message: AssistantMessage;
  usage: Usage;
  truncated: boolean;
  /** For the agent's log, such as that the server seems to drop part of the prompt. */
  warning?: string;
  /** What was left out of the request. Each comes with every reply, and the agent's log needs it once. */
  omissions?: string[];
}

export interface ModelFacts {
  contextWindow?: number;
  /** The model is self-hosted, and so small that it needs a short prompt and help with its calls. */
  isSmall?: boolean;
  /** The output limit that requests to this model carry, while the run's caps leave room. */
  maxOutputTokens: number;
}

export interface Sizing extends Pick<ModelRequest, 'mayWait'> {
  /** Size the request with the lowest output limit that a cap may impose. */
  rationed?: boolean;
}

/** Every provider, behind one scheduler each. A host makes one and shares it between its runs. */
export interface Models {
  /** Throws a `Refusal` that says what to do when a run cannot start on this `provider/name`. */
  check(model: string): void;
  /** The model for an agent that wants a model or a tier, with a note when it gets another. */
  resolve(wanted: string | undefined, inherited: string, runModel: string): { model: string; note?: string };
  /** Asks the provider for the model's limits, unless it lately has. Afterwards `facts` has them. Never rejects. */
  learn(model: string, signal: AbortSignal): Promise<void>;
  /** Finds out whether the model takes images, with a small paid request if nothing else says. Never rejects. */
  learnVision(model: string): Promise<void>;
  facts(model: string): ModelFacts;
  /** Why this image would be left out of the model's requests, as far as is known. */
  whyImageIsOmitted(model: string, image: Image): string | undefined;
  /** The most that a request with this much input can use. Its cost is infinite while nothing bounds it. */
  mostUsage(model: string, inputTokens: number, sizing?: Sizing): Usage;
  /** Retries what can be retried. Throws a `ModelError`, or the signal's reason. */
  call(request: ModelRequest, options: CallOptions): Promise<ModelReply>;
}
