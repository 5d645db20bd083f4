import type { IncomingHttpHeaders } from 'node:http';
import { codeOf, messageOf } from '../../protocol/errors';
import { ModelError, type FailureKind } from '../errors';

const NO_CREDIT =
  /insufficient_quota|billing_error|credit.balance|spend_limit|key limit exceeded|insufficient.(balance|credits)|specified (workspace )?API usage limits/i;
const WRONG_KEY =
  /invalid_api_key|authentication_error|API.key.(not valid|invalid|expired)|valid API key|anthropic-workspace-id/i;
const OVERFLOW = new RegExp(
  [
    'context_length_exceeded',
    'exceeds? the context window',
    'exceed context limit',
    'prompt is too long',
    'request.too.large',
    'input token count.*exceeds the maximum',
    'maximum context length',
    'reduce the length',
    'exceed_context_size_error',
    'context size has been exceeded',
    'greater than the context length',
    'exceed(s|ed)? (the )?(available |max )?context (length|size)',
  ].join('|'),
  'i',
);
const BUSY = /rate.?limit|slow_down|overloaded|RESOURCE_EXHAUSTED|too_many_requests/i;
const BAD_REQUEST = /invalid_request|invalid_prompt|content_filter|tool_use_failed|_policy/i;
const STATED_WINDOW = /maximum context length is (\d+)|(\d+) maximum context length|tokens > (\d+) maximum/i;
const NO_CONNECTION =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT|EPROTO)$|CERT|SSL|SIGNATURE/;
const BLOCKED_ROUTE = /redirect|Proxy response \(4/;

type Fields = Record<string, unknown>;

/** Reads an error body of any provider's shape: from a failed response or, with no status, from inside a stream. */
export function failureFrom(body: unknown, httpStatus?: number, headers?: IncomingHttpHeaders): ModelError {
  const fields = innermost(body);
  const status = httpStatus ?? (typeof fields.code === 'number' && fields.code >= 400 ? fields.code : undefined);
  const message = messageIn(fields);
  const names = [fields.type, fields.code, fields.status, fieldsOf(fields.details).error_code];
  const code = names.filter((name) => typeof name === 'string').join(' ');
  const retryAfterMs = retryAfter(headers, fields);
  const window = fields.n_ctx ?? STATED_WINDOW.exec(message)?.slice(1).find(Boolean);
  return new ModelError(kindOf(status, `${code} ${message}`, retryAfterMs !== undefined), message, {
    status,
    code,
    param: typeof fields.param === 'string' ? fields.param : undefined,
    retryAfterMs,
    contextWindow: Number(window) || undefined,
    failedCall: typeof fields.failed_generation === 'string' ? fields.failed_generation : undefined,
  });
}

/** Turns an error of the connection into a `ModelError`. */
export function asFailure(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  let cause = error;
  while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
  const code = String(codeOf(cause));
  const said = messageOf(cause) || code;
  const message = /wrong version number|packet length too long/.test(said) ? 'it does not speak TLS' : said;
  return new ModelError('transient', message, {
    unreachable: NO_CONNECTION.test(code) || BLOCKED_ROUTE.test(message),
  });
}

function kindOf(status: number | undefined, text: string, hasRetryAfter: boolean): FailureKind {
  // OpenRouter's 402 with a time to wait is about requests in flight, not the balance.
  if (status === 402) return hasRetryAfter ? 'rate' : 'credit';
  if (NO_CREDIT.test(text)) return 'credit';
  if (status === 403 && /moderation|flagged|model_not_found/i.test(text)) return 'request';
  if (status === 401 || status === 403 || status === 407 || WRONG_KEY.test(text)) return 'auth';
  // A request that alone exceeds a minute's allowance would be refused for ever, however long it waited.
  if (status === 429) return /request too large/i.test(text) ? 'overflow' : 'rate';
  if (status === 413 || OVERFLOW.test(text)) return 'overflow';
  if (status === 529 || (status === 503 && hasRetryAfter) || BUSY.test(text)) return 'rate';
  if (status === undefined) return BAD_REQUEST.test(text) ? 'request' : 'transient';
  return status === 408 || status === 409 || status >= 500 ? 'transient' : 'request';
}

function retryAfter(headers: IncomingHttpHeaders | undefined, { details }: Fields): number | undefined {
  const header = headers?.['retry-after'] ?? '';
  const googleDelay = Array.isArray(details) && details.map((detail) => fieldsOf(detail).retryDelay).find(Boolean);
  const readings = [
    parseFloat(String(headers?.['retry-after-ms'])),
    parseFloat(header) * 1000,
    Date.parse(header) - Date.now(),
    typeof googleDelay === 'string' ? parseFloat(googleDelay) * 1000 : NaN,
  ];
  const wait = readings.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

/** Most providers wrap the error in `error`, Gemini wraps that in an array, and Mistral wraps it in nothing. */
function innermost(body: unknown): Fields {
  if (Array.isArray(body)) return innermost(body[0]);
  if (typeof body === 'string') return { message: body };
  const fields = fieldsOf(body);
  if (typeof fields.error === 'string') return { message: fields.error, ...fields };
  return fields.error ? innermost(fields.error) : fields;
}

function messageIn(fields: Fields): string {
  const said = fields.message ?? fields.detail ?? fields;
  // OpenRouter's own message is "Provider returned error"; the cause is in the metadata.
  const { raw } = fieldsOf(fields.metadata);
  const text = `${typeof said === 'string' ? said : JSON.stringify(said)} ${typeof raw === 'string' ? raw : ''}`;
  const pageTitle = /<title>([^<]*)/i.exec(text)?.[1];
  return (pageTitle ?? text).replace(/\s+/g, ' ').trim() || 'no reason given';
}

function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}
