import type { ToolCall } from '../../protocol/conversation';
import { parseJson } from '../parse-json';

export interface StreamedCall extends ToolCall {
  /** How many events the call came in. */
  pieces?: number;
  /** The call's place among the reply's calls, if the server gave one. */
  index?: number;
}

/** The arguments without their spacing, if they are a whole JSON object. */
export function wholeArguments(text: string): string | undefined {
  const trimmed = text.trim();
  const value = trimmed.startsWith('{') && trimmed.endsWith('}') && parseJson(trimmed);
  return value ? JSON.stringify(value) : undefined;
}

/** Adds a fragment, unless it is all of the arguments over again. */
export function appendFragment(args: string, fragment: string): string {
  const whole = args && wholeArguments(fragment);
  return whole && whole === wholeArguments(args) ? args : args + fragment;
}

/** Whether `again` is the same call, or the rest of it too. */
export function isRestated(call: ToolCall, again: Omit<ToolCall, 'id'>): boolean {
  if (call.name !== again.name) return false;
  const whole = wholeArguments(call.arguments);
  return whole ? whole === wholeArguments(again.arguments || '{}') : again.arguments.startsWith(call.arguments);
}

/**
 * Some servers send a call in fragments and then again whole. Equal calls that differ in both id and index are meant to
 * be two, and so are equal ones that each came whole, unless they share an id. The first of a pair is kept, and
 * completed if need be.
 */
export function withoutRepeats<Call extends StreamedCall>(calls: Call[]): Call[] {
  const byId = new Map<string, Call>();
  const fragmented = new Map<string, Call[]>();
  return calls.filter((call) => {
    const whole = wholeArguments(call.arguments || '{}');
    const key = `${call.name} ${whole}`;
    const namesake = byId.get(`${call.id} ${call.name}`);
    if (whole && namesake) {
      const earlier = wholeArguments(namesake.arguments);
      if (!earlier && call.arguments.startsWith(namesake.arguments)) namesake.arguments = call.arguments;
      if (earlier ? earlier === whole : namesake.arguments === call.arguments) return false;
    }
    const twins = fragmented.get(key) ?? [];
    const twin = whole && call.pieces === 1 ? twins.findIndex((one) => !areApart(one, call)) : -1;
    if (twin >= 0) {
      twins.splice(twin, 1);
      return false;
    }
    if (whole && (call.pieces ?? 1) > 1) fragmented.set(key, [...twins, call]);
    if (call.id) byId.set(`${call.id} ${call.name}`, call);
    return true;
  });
}

function areApart(first: StreamedCall, second: StreamedCall): boolean {
  const arePlaced = first.index !== undefined && second.index !== undefined;
  return Boolean(first.id && second.id) && arePlaced && first.index !== second.index;
}
