import { failureFrom } from '../../../models/adapters/failures';
import { ModelError, type FailureKind } from '../../../models/errors';
import { codeOf, messageOf } from '../../../protocol/errors';

const LONGEST_QUOTE = 600;
const ANOTHER = 'or choose another model.';

/** Copilot reports most failures as plain errors, in these words. */
const WORDINGS: [sign: RegExp, kind: FailureKind][] = [
  [/exceeds token limit|max_prompt_tokens_exceeded|prompt token count|no lowest priority node/i, 'overflow'],
  [/got filtered|filtered (by|as)/i, 'request'],
  [/more than \d+ tools|tool limit exceeded|invalid tool name|ToolMode|^invalid request|failed validation/i, 'request'],
];
const QUOTED_RESPONSE = /^(?:Request Failed|Server error): (\d{3})\b\s*(.*)/is;

const ADVICE: Partial<Record<FailureKind, string>> = {
  credit: `Raise your plan's limit, ${ANOTHER}`,
  rate: `Try again later, ${ANOTHER}`,
  auth: `Sign in again, ${ANOTHER}`,
};

/** How a reply ended, for an error that says only that. The text before it stands, and a retry would end the same. */
export function endingOf(error: unknown): 'too long' | 'broken call' | undefined {
  const said = messageOf(error);
  if (/^Response too long/i.test(said)) return 'too long';
  return /Invalid JSON for tool call/i.test(said) ? 'broken call' : undefined;
}

/** Classifies an editor's error by name, code and message. Its class is often lost between the editor's processes. */
export function failureOf(error: unknown, model: string): ModelError {
  if (error instanceof ModelError) return error;
  const said = messageOf(error);
  const code = codeOf(error);
  if (code === 'NoPermissions')
    return new ModelError('auth', `Swarm may not use ${model}. Allow it in the Accounts menu, ${ANOTHER}`);
  if (code === 'NotFound' || /model_not_supported/.test(said))
    return unavailable(`The editor does not offer ${model}. Sign in, enable it in its provider's settings, ${ANOTHER}`);

  const [, status, body = said] = QUOTED_RESPONSE.exec(said) ?? [];
  const read = failureFrom(jsonOrText(body), status ? Number(status) : undefined);
  const kind = markedKind(error) ?? WORDINGS.find(([sign]) => sign.test(said))?.[1] ?? read.kind;
  const quote = said.slice(0, LONGEST_QUOTE).replace(/[\s.]+$/, '');
  // The gateway reads limits from a refusal, and would take the 5 of "GPT-5" for one.
  const what = kind === 'request' ? "The editor's model refused the request" : `${model} failed`;
  return new ModelError(kind, `${what}: ${quote}. ${ADVICE[kind] ?? ''}`.trim(), read.details);
}

/** The error for a missing model: an agent falls back to another, and the run's own model pauses the run. */
export function unavailable(message: string): ModelError {
  return new ModelError('request', message, { code: 'model_not_found' });
}

function markedKind(error: unknown): FailureKind | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error.name === 'ChatQuotaExceeded') return 'credit';
  if (error.name === 'ChatRateLimited') return 'rate';
  // Copilot's block, for too many requests, lifts by itself. Other providers use the code for a quota.
  if (codeOf(error) === 'Blocked') return /quota|credit|billing/i.test(error.message) ? 'credit' : 'rate';
  return undefined;
}

function jsonOrText(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}
