import { stringify } from 'yaml';
import { Refusal } from '../../protocol/errors';
import { TICKET_STATES, type Ticket, type Written } from '../tickets/ticket';
import { flowList, Frontmatter } from './frontmatter';
import type { Draft } from './tracker';

const OPENING = /^[ \t]*<!-- swarm comment\b.*-->[ \t]*$/m;
const CLOSING = /^[ \t]*<!-- end of swarm comment -->[ \t]*$/m;
const THROUGH_DATA = /^[^]*\n```swarm\s+\{.*\}\s*```/;
const MARKER = /^(?=[ \t\\]*<!-- (?:end of )?swarm comment\b)/gm;
const ESCAPED_MARKER = /^\\(?=[ \t\\]*<!-- (?:end of )?swarm comment\b)/gm;

/** Whoever can write the file can write anything in it, so all of it is trusted alike. */
const byPerson = (text: string): Written => ({ author: 'a person', trust: 'trusted', body: unescape(text) });
const unescape = (text: string) => text.replace(ESCAPED_MARKER, '').trim();
const escape = (text: string) => text.replace(/\r\n?/g, '\n').trim().replace(MARKER, '\\');

/** Throws a `Refusal` whose message follows the file's name. */
export function parseTicket(file: string): Omit<Ticket, 'id' | 'link' | 'closedBlockers' | 'droppedBlockers'> {
  const header = new Frontmatter(file);
  const title = header.text('title').replace(/\s+/g, ' ');
  if (!title) throw new Refusal('its header has no `title`.');
  const written = header.text('state') || 'todo';
  const state = TICKET_STATES.find((name) => name === written.toLowerCase().replace(/[\s-]/g, ''));
  if (!state) throw new Refusal(`its state is "${written}". Write one of: ${TICKET_STATES.join(', ')}.`);
  if (header.text('status') && !header.text('state')) throw new Refusal('write `state` in place of `status`.');

  const [body = '', ...blocks] = header.rest.replace(/\r\n?/g, '\n').split(OPENING);
  const comments = blocks.flatMap((block) => {
    const [inside = '', ...below] = block.split(CLOSING);
    // A person may type between the comment's data and its closing marker.
    const own = THROUGH_DATA.exec(inside)?.[0] ?? inside;
    const added = [inside.slice(own.length), ...below];
    return [{ ...byPerson(own), author: 'swarm' }, ...added.map(byPerson)].filter((comment) => comment.body);
  });
  return {
    ...byPerson(body),
    title,
    state,
    labels: header.list('labels'),
    blockedBy: header.list('blocked_by'),
    comments,
  };
}

export function newTicketFile({ title, body, labels }: Draft): string {
  const header = `${stringify({ title, state: 'todo' }, { lineWidth: 0 })}labels: ${flowList(labels)}\nblocked_by: []`;
  return `---\n${header}\n---\n\n${escape(body)}\n`;
}

export function withComment(file: string, body: string): string {
  const newline = /\r\n|\n|\r/.exec(file)?.[0] ?? '\n';
  const opening = `<!-- swarm comment, ${new Date().toISOString().replace(/\.\d+/, '')} -->`;
  const block = `${/[\r\n]$/.test(file) ? '' : '\n'}\n${opening}\n\n${escape(body)}\n\n<!-- end of swarm comment -->\n`;
  return file + block.replaceAll('\n', newline);
}
