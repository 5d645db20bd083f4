/** A refusal whose message tells its reader, a person or a model, what to do instead. Not a bug in Swarm. */
export class Refusal extends Error {}

export const NO_MODEL = 'No model is chosen.';

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}
