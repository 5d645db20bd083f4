import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Mail } from '../protocol/events';
import { agentOf } from '../protocol/state';
import { artifactsFolder, displayPath } from '../workspace/paths';
import type { Engine } from './engine';
import { formatReceipt } from './receipts';

const LONGEST_RESULT = 12_000;
const LONGEST_DELIVERY = 48_000;
const SHORTEST_SHARE = 300;

export function fromSwarm(text: string, urgent: boolean): Mail {
  return { from: 'swarm', kind: urgent ? 'message' : 'notice', text, urgent };
}

/** Goes with the agent's next call, and wakes nobody. */
export function sendNotice({ ledger, memory }: Engine, agent: string, text: string): void {
  const repeated = memory.of(agent).inbox.some((mail) => mail.kind === 'notice' && mail.text === text);
  if (!repeated) ledger.emit({ type: 'mail.sent', agent, mail: fromSwarm(text, false) });
}

/** Turns the whole inbox into one message of the agent's history. */
export function deliverMail(engine: Engine, id: string): void {
  const { inbox, history } = engine.memory.of(id);
  if (inbox.length === 0) return;
  const parts = withinLimits(engine, id, inbox);
  if (history.length === 0) parts.push(briefing(engine, id));
  engine.ledger.emit({ type: 'mail.delivered', agent: id, count: inbox.length, text: parts.join('\n\n') });
}

/** What differs between agents of one definition. It stays out of the system prompt, so that caches can share that. */
export function briefing({ state, memory, host }: Engine, id: string): string {
  const { name, workspace, budgetLeft, files, parent } = agentOf(state, id);
  const delegates = memory.of(id).profile.tools.some((tool) => tool.name === 'DelegateTask');
  const documents = displayPath(workspace, path.join(artifactsFolder(host.folder), state.summary.id));
  const facts = [
    parent && `You are "${escapeTags(name)}".`,
    `Working folder: ${workspace} (${process.platform}).`,
    files && `You may write only: ${files.join(', ')}.`,
    delegates && `Agent budget: ${budgetLeft}. Put design documents in ${documents}/.`,
    delegates &&
      state.definitions.size > 0 &&
      `Agents defined in this run: ${[...state.definitions.keys()].join(', ')}.`,
  ];
  return `<notice>${facts.filter(Boolean).join(' ')}</notice>`;
}

/** What the user and the parent say is never cut. What children say shares an allowance, with the rest in a file. */
function withinLimits(engine: Engine, id: string, inbox: Mail[]): string[] {
  const isFromChild = (mail: Mail) => engine.state.agents.get(mail.from)?.parent === id;
  const whole = inbox.map((mail) => envelope(engine, id, mail));
  const sizes = inbox.map((mail, index) => (isFromChild(mail) ? (whole[index]?.length ?? 0) : 0));
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (total <= LONGEST_DELIVERY && sizes.every((size) => size <= LONGEST_RESULT)) return whole;

  const file = path.join(engine.paths.output, `mail-${id}-${Date.now()}.txt`);
  mkdirSync(engine.paths.output, { recursive: true });
  writeFileSync(file, whole.join('\n\n'));
  const share = Math.min(LONGEST_RESULT, LONGEST_DELIVERY / inbox.filter(isFromChild).length);
  const parts = inbox.map((mail, index) => {
    const full = whole[index] ?? '';
    if (!isFromChild(mail) || full.length <= share) return full;
    const text = `${mail.text.slice(0, Math.max(0, share - SHORTEST_SHARE / 2)).toWellFormed()}…`;
    return envelope(engine, id, { ...mail, text }, share < LONGEST_RESULT);
  });
  return [...parts, `<notice>Some of this is cut. All of it is in ${file}</notice>`];
}

function envelope({ state }: Engine, reader: string, mail: Mail, brief = false): string {
  if (mail.from === 'user') {
    return agentOf(state, reader).parent ? `<message from="user">\n${mail.text}\n</message>` : mail.text;
  }
  if (mail.from === 'swarm') return `<notice>${escapeTags(mail.text)}</notice>`;
  const sender = agentOf(state, mail.from);
  const from =
    sender.parent === reader ? `from=${JSON.stringify(escapeTags(sender.name))} id="${sender.id}"` : 'from="parent"';
  const status = mail.status ? ` status="${mail.status}"` : '';
  const receipt = mail.receipt ? `\n<receipt>${escapeTags(formatReceipt(mail.receipt, state, brief))}</receipt>` : '';
  return `<${mail.kind} ${from}${status}>\n${escapeTags(mail.text)}${receipt}\n</${mail.kind}>`;
}

/** No agent can close its own envelope, and so pose as the user or forge a receipt. */
function escapeTags(text: string): string {
  return text.replace(/<(?=\/?(?:task|message|result|notice|receipt)[\s>])/gi, '&lt;');
}
