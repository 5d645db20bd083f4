/** Ends all the work of a session. No ticket is to blame. */
export class Halt extends Error {
  constructor(
    message: string,
    readonly why: 'stopped' | 'cap' | 'failed',
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

export const STOPPED_BY_USER = 'You stopped the work.';
