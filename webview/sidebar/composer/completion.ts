import type { Mention } from '../../../src/protocol/views/sidebar';

const MOST_SUGGESTIONS = 50;

/** The word at the caret that can be completed. It spans `start` to `end`, sign included. */
export interface Trigger {
  sign: '@' | '/' | '#';
  query: string;
  start: number;
  end: number;
}

export interface Suggestion {
  /** The name without its `@`, `/` or `#`. */
  name: string;
  description: string;
}

/** `@` and `/` count only at the start of a message, as the engine reads them. `#` counts at the start of any word. */
export function triggerAt(text: string, caret: number): Trigger | undefined {
  const before = text.slice(0, caret);
  const start = before.search(/(?<!\S)\S+$/);
  const sign = before[start];
  const leads = before.slice(0, start).trim() === '';
  if (sign !== '#' && !(leads && (sign === '@' || sign === '/'))) return undefined;
  const word = before.slice(start + 1);
  const query = sign === '#' ? word.replace(/^file(:|$)/, '') : word;
  return { sign, query, start, end: caret + text.slice(caret).search(/\s|$/) };
}

/** Names that start with the query come before those that merely hold it. */
export function matchMentions(mentions: Mention[], { sign, query }: Trigger): Suggestion[] {
  const place = ({ name }: Mention) => name.toLowerCase().indexOf(query.toLowerCase());
  return mentions
    .filter((mention) => mention.sign === sign && place(mention) >= 0)
    .sort((a, b) => Math.sign(place(a)) - Math.sign(place(b)))
    .slice(0, MOST_SUGGESTIONS);
}

export function complete(text: string, { sign, start, end }: Trigger, name: string): { text: string; caret: number } {
  const head = `${text.slice(0, start)}${sign}${name} `;
  return { text: head + text.slice(end).replace(/^ /, ''), caret: head.length };
}
