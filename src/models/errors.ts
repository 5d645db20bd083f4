/**
 * The gateway retries `rate` and `transient`, and reports a long run of them as an `outage`. `auth`, `credit` and
 * `outage` hit every agent alike, so they pause the run. `overflow` asks for a shorter history. `request` fails the agent.
 */
export type FailureKind = 'rate' | 'transient' | 'auth' | 'credit' | 'outage' | 'overflow' | 'request';

export class ModelError extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
  ) {
    super(message);
  }

  get pausesRun(): boolean {
    return this.kind === 'auth' || this.kind === 'credit' || this.kind === 'outage';
  }
}

export function kindOfStatus(status: number | undefined): FailureKind {
  if (status === 401 || status === 403) return 'auth';
  if (status === 402) return 'credit';
  if (status === 429) return 'rate';
  return status === undefined || status === 408 || status >= 500 ? 'transient' : 'request';
}
