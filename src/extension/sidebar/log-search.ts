import type { ToolCall } from '../../protocol/conversation';
import { describeProgress } from '../../protocol/groups/group';
import type { LogEntry } from '../../protocol/log';
import { searchPattern } from '../../protocol/views/search-pattern';

/** Emphasis, code and a link's brackets and address. People search for what they read, which has none of these. */
const MARKDOWN_MARKS = /[*`[]|\]\([^()\s]*\)/g;

/** The places of the entries that show this text, folded or not. */
export function searchLog(log: readonly LogEntry[], query: string): number[] {
  const pattern = searchPattern(query);
  if (!pattern) return [];
  const isMatch = (text: string | undefined) => text !== undefined && pattern.test(text);
  const matches: number[] = [];
  for (const [index, entry] of log.entries()) if (hasText(entry, isMatch)) matches.push(index);
  return matches;
}

function hasText(entry: LogEntry, isMatch: (text: string | undefined) => boolean): boolean {
  if (entry.kind === 'tool') {
    const { call, result } = entry;
    return isMatch(call.name) || argumentsOf(call).some(isMatch) || isMatch(result?.change?.diff ?? result?.text);
  }
  const group = entry.kind === 'mail' && entry.mail.group;
  if (group)
    return [group.name, describeProgress(group.progress), ...group.short.map(({ text }) => text)].some(isMatch);
  const letter = entry.kind === 'mail' ? entry.mail : entry;
  const { files = [], commands = [] } = ('receipt' in letter && letter.receipt) || {};
  return (
    isMatch(letter.text) ||
    isMatch(letter.text?.replace(MARKDOWN_MARKS, '')) ||
    files.some(({ path }) => isMatch(path)) ||
    commands.some(({ text }) => isMatch(text))
  );
}

/** A search runs at every key, and parsing every call again would be most of its time. */
const parsed = new WeakMap<ToolCall, string[]>();

function argumentsOf(call: ToolCall): string[] {
  let strings = parsed.get(call);
  if (!strings) parsed.set(call, (strings = stringsIn(call.arguments)));
  return strings;
}

/** The strings in a call's arguments, without JSON's escapes. A model's arguments may be broken. */
function stringsIn(json: string): string[] {
  const leaves = (value: unknown): string[] =>
    typeof value === 'object' ? Object.values(value ?? {}).flatMap(leaves) : typeof value === 'string' ? [value] : [];
  try {
    return leaves(JSON.parse(json));
  } catch {
    return [json];
  }
}
