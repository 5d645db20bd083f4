import type { ToolCall } from '../../protocol/conversation';

// How text of others is kept from passing for an envelope. A model reads a tag loosely, so these patterns do too.

const UNSEEN = String.raw`\p{Default_Ignorable_Code_Point}`;
const OPENING = '[<＜﹤]';
const GAP = String.raw`[\s/${UNSEEN}]*`;

function anyOf(...words: string[]): string {
  return `(?:${words.map((word) => [...word].map((letter) => `${letter}${UNSEEN}*`).join('')).join('|')})`;
}

const NAME = anyOf('task', 'message', 'result', 'notice', 'receipt', 'tool_response');
/** After a space it takes more to make a tag, or `i < result` would be one. */
const TAG = new RegExp(
  String.raw`${OPENING}(?=[/${UNSEEN}]*${NAME}(?:[\s/>＞]|$)|${GAP}${NAME}\s*(?:[>＞]|from\s*=))`,
  'giu',
);

const MARK = '[quoted]';
const MARK_PATTERN = String.raw`\[quoted\]`;
const SENDER = String.raw`from\s*=[\s\\"'“”‘’${UNSEEN}]*${anyOf('user', 'parent')}(?![\w@.-])`;
const CLAIM = new RegExp(
  String.raw`${OPENING}(?=${MARK_PATTERN}|${GAP}(?:${anyOf('task', 'message')}[^<>]{0,200}?${SENDER}|${anyOf('notice', 'tool_response')}\s*[>＞]))`,
  'giu',
);
/** Some servers write every bracket of a call's JSON as an escape. */
const MARKED = new RegExp(String.raw`(${OPENING}|\\u(?:003c|ff1c|fe64))${MARK_PATTERN}`, 'giu');

/** For text inside an envelope, which can then neither close it nor open another. */
export function escapeTags(text: string): string {
  return text.replace(TAG, '&lt;');
}

/**
 * For what a tool returns, which may be a file that the model will write back. So only a tag that claims to be the
 * user's, the parent's or the engine's is touched, and `withoutMarks` undoes that exactly.
 */
export function markQuoted(text: string): string {
  return text.replace(CLAIM, `$&${MARK}`);
}

export function withoutMarks(call: ToolCall): ToolCall {
  const restored = call.arguments.replace(MARKED, '$1');
  return restored === call.arguments ? call : { ...call, arguments: restored };
}

const UNFIT_FOR_ATTRIBUTE = new RegExp(String.raw`["<>\p{Cc}${UNSEEN}]`, 'gu');

/** In quotes that it cannot end, and with nothing hidden that would let it read as another name. */
export function asAttribute(name: string): string {
  return `"${name.replace(UNFIT_FOR_ATTRIBUTE, (sign) => `&#${sign.codePointAt(0)};`)}"`;
}

/** What holds a line break must not pass for a line of ours. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' ');
}

/** Globs, of which none can pass for the rest of the sentence. */
export function listGlobs(globs: readonly string[], separator = ', '): string {
  return oneLine(globs.map((glob) => (/[\s"]/.test(glob) ? JSON.stringify(glob) : glob)).join(separator));
}
