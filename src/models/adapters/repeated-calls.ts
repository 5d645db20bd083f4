import type { ToolCall } from '../../protocol/conversation';
import { parsed } from './event-stream';

export interface StreamedCall extends ToolCall {
  /** How many events it came in. */
  pieces?: number;
}

/** The arguments without their spacing, if they are a whole JSON object. */
export function wholeArguments(text: string): string | undefined {
  const trimmed = text.trim();
  const value = trimmed.startsWith('{') && trimmed.endsWith('}') && parsed(trimmed);
  return value ? JSON.stringify(value) : undefined;
}

/** Adds a fragment, unless it is all of the arguments over again. */
export function extended(args: string, fragment: string): string {
  const whole = args && wholeArguments(fragment);
  return whole && whole === wholeArguments(args) ? args : args + fragment;
}

/**
 * Some servers send a call in fragments and then again whole. Equal calls with different ids are meant to be two, and
 * so are equal ones that each came whole with no id. The first of a pair is kept, and completed if need be.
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
    if (whole && call.pieces === 1 && twins[0] && !(call.id && twins[0].id)) return !twins.shift();
    if (whole && (call.pieces ?? 1) > 1) fragmented.set(key, [...twins, call]);
    if (call.id) byId.set(`${call.id} ${call.name}`, call);
    return true;
  });
}
