/**
 * The gateway retries `rate` and `transient`, and reports a long run of them as an `outage`. `auth`, `credit` and
 * `outage` hit every agent alike, so they pause the run. So does `model`, no such model, unless the agent can fall back
 * to another. `overflow` asks for a shorter history. `request` fails the agent.
 */
export type FailureKind = 'rate' | 'transient' | 'auth' | 'credit' | 'outage' | 'model' | 'overflow' | 'request';

export interface FailureDetails {
  /** How long the provider asks everyone to wait. */
  retryAfterMs?: number;
  status?: number;
  /** The provider's own names for the failure, such as `invalid_request_error model_not_found`. */
  code?: string;
  /** The part of the request that is at fault, such as `tools[3].parameters`. */
  param?: string;
  /** No connection could be made. */
  unreachable?: boolean;
  /** The window, when the provider's complaint states it. */
  contextWindow?: number;
  /** What the model wrote, when the provider could not read it as a tool call. */
  failedCall?: string;
}

export class ModelError extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly details: FailureDetails = {},
  ) {
    super(message);
  }

  get pausesRun(): boolean {
    return ['auth', 'credit', 'outage', 'model'].includes(this.kind);
  }
}
