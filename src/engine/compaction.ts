import { ModelError } from '../models/errors';
import type { Message } from '../protocol/conversation';
import { agentOf, childrenOf } from '../protocol/state';
import { briefing } from './briefing';
import type { Actor } from './engine';
import { callModel } from './model-call';
import { BYTES_PER_TOKEN, contextTokens, messageTokens, profileTokens, textTokens } from './token-estimate';

const FULL_SHARE = 0.85;
const KEPT_SHARE = 0.25;
/** The model has not yet read the newest message or results, and a summary would be all that it ever saw of them. */
const NEWEST_SHARE = 0.5;
const MOST_KEPT_TOKENS = 20_000;
const LONGEST_QUOTED_RESULT = 2000;
const SHORTEST_TRANSCRIPT = 1000;

const SUMMARISER =
  "You are given a coding agent's conversation so far. It will go on with your summary in place of it. Write, as " +
  'briefly as will do: every instruction from the user or its parent; decisions and contracts; files read and ' +
  'changed; commands and their results; what other agents reported; what is left to do. Keep exact names and paths.';

export function isNearWindow({ engine, id }: Actor): boolean {
  const { contextWindow, maxOutputTokens } = engine.host.models.facts(agentOf(engine.state, id).model);
  if (contextWindow === undefined) return false;
  const memory = engine.memory.of(id);
  const room = Math.max(contextWindow / 2, Math.min(contextWindow * FULL_SHARE, contextWindow - maxOutputTokens));
  // When the prompt alone nearly fills the window, a summary would free nothing.
  return contextTokens(memory) > Math.max(room, profileTokens(memory.profile) * 1.25);
}

/** Replaces the older part of the history with a summary. False when there is nothing but the task to summarise. */
export async function compact(actor: Actor): Promise<boolean> {
  const { engine, id } = actor;
  const memory = engine.memory.of(id);
  if (memory.history.length < 2) return false;
  const window = engine.host.models.facts(agentOf(engine.state, id).model).contextWindow ?? Infinity;
  const size = Math.min(window, contextTokens(memory));
  const cut = cutPoint(memory.history, size - profileTokens(memory.profile));
  const older = memory.history.slice(0, cut);
  const account = await summarise(actor, older.map(quote).join('\n\n'), (size / 2) * BYTES_PER_TOKEN);

  const team = childrenOf(engine.state, id).map((child) => `${child.name} (${child.id}): ${child.status}`);
  const sections = [
    `Your first task:\n${memory.task.text}`,
    `Your conversation grew too long, so its earlier part is summarised here. Go on from it.\n${account}`,
    team.length > 0 && `Your children: ${team.join('; ')}.`,
    briefing(engine, id),
  ];
  const summary = sections.filter(Boolean).join('\n\n');
  engine.ledger.emit({ type: 'history.compacted', agent: id, summary, kept: memory.history.length - cut });
  return true;
}

/** Where the kept part starts: never at a tool result, which would be parted from its call. */
function cutPoint(history: readonly Message[], room: number): number {
  const allowance = Math.min(MOST_KEPT_TOKENS, room * KEPT_SHARE);
  let cut = history.length;
  let tokens = 0;
  for (const [index, message] of [...history.entries()].slice(1).reverse()) {
    tokens += messageTokens(message);
    if (tokens > (cut === history.length ? room * NEWEST_SHARE : allowance)) break;
    if (message.role !== 'tool') cut = index;
  }
  return cut;
}

async function summarise(actor: Actor, transcript: string, longest: number): Promise<string> {
  const { engine, id } = actor;
  const text = clip(transcript, longest);
  const request = { system: SUMMARISER, tools: [], messages: [{ role: 'user', text } as const] };
  try {
    const { message, usage } = await callModel(actor, request, { inputTokens: textTokens(text), streams: false });
    engine.ledger.emit({ type: 'agent.spent', agent: id, usage });
    return message.text.trim() || clip(transcript, longest / 4);
  } catch (error) {
    if (!(error instanceof ModelError && error.kind === 'overflow') || text.length < SHORTEST_TRANSCRIPT) throw error;
    return summarise(actor, transcript, text.length / 2);
  }
}

function quote(message: Message): string {
  if (message.role === 'user') return `[Received]\n${message.text}`;
  if (message.role === 'tool')
    return `[${message.isError ? 'Error' : 'Result'}]\n${clip(message.text, LONGEST_QUOTED_RESULT)}`;
  const calls = message.calls.map((call) => `${call.name} ${clip(call.arguments, LONGEST_QUOTED_RESULT)}`);
  return ['[Agent]', message.text, ...calls].join('\n');
}

function clip(text: string, longest: number): string {
  if (text.length <= longest) return text;
  return `${text.slice(0, longest / 3)}\n[…]\n${text.slice((-longest * 2) / 3)}`.toWellFormed();
}
