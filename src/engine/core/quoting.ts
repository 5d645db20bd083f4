import type { ToolCall } from '../../protocol/conversation';

// Keeps text from agents and files from passing for an envelope. Models read tags loosely, and so do these patterns.

const UNSEEN = String.raw`\p{Default_Ignorable_Code_Point}`;
const OPENING = '[<＜﹤]';
const GAP = String.raw`[\s/${UNSEEN}]*`;

function anyOf(...words: string[]): string {
  return `(?:${words.map((word) => [...word].map((letter) => `${letter}${UNSEEN}*`).join('')).join('|')})`;
}

const NAME = anyOf('task', 'message', 'result', 'notice', 'receipt', 'tool_response');
/** The start of an envelope tag. After a space it needs `>` or `from=` too, or `i < result` would match. */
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
const ATTACHMENT_END = new RegExp(String.raw`${OPENING}(?=${GAP}${anyOf('attachment')}\s*[>＞])`, 'giu');
/** A marked bracket, also as a JSON escape, which is how some servers write every bracket of a call. */
const MARKED = new RegExp(String.raw`(${OPENING}|\\u(?:003c|ff1c|fe64))${MARK_PATTERN}`, 'giu');

/** Escapes envelope tags, so that text inside an envelope can neither close it nor open another. */
export function escapeTags(text: string): string {
  return text.replace(TAG, '&lt;');
}

/**
 * Marks the tags in a tool result that claim to come from the user, the parent or the engine. Nothing else is touched,
 * since the model may write the text back to a file, and `withoutMarks` undoes the marks exactly.
 */
export function markQuoted(text: string): string {
  return text.replace(CLAIM, `$&${MARK}`);
}

/** Marks the tags that would end an attachment early, on top of `markQuoted`. */
export function markAttached(text: string): string {
  return markQuoted(text).replace(ATTACHMENT_END, `$&${MARK}`);
}

export function withoutMarks(call: ToolCall): ToolCall {
  const restored = call.arguments.replace(MARKED, '$1');
  return restored === call.arguments ? call : { ...call, arguments: restored };
}

const UNFIT_FOR_ATTRIBUTE = new RegExp(String.raw`["<>\p{Cc}${UNSEEN}]`, 'gu');

/** Quotes a name as a tag attribute, escaping what could end the quotes or make it read as another name. */
export function asAttribute(name: string): string {
  return `"${name.replace(UNFIT_FOR_ATTRIBUTE, (sign) => `&#${sign.codePointAt(0)};`)}"`;
}

/** Replaces line breaks and control characters, so that quoted text cannot pass for a line of the engine's. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' ');
}

/** Lists globs, quoting any that could pass for the rest of the sentence. */
export function listGlobs(globs: readonly string[], separator = ', '): string {
  return oneLine(globs.map((glob) => (/[\s"]/.test(glob) ? JSON.stringify(glob) : glob)).join(separator));
}

/** Names on one line, and how many `more` there are. */
export function listed(names: string[], more: number): string {
  return `${oneLine(names.join(', '))}${more > 0 ? `, and ${more} more` : ''}`;
}
