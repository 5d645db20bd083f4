import { createHash } from 'node:crypto';
import type { ToolCall } from '../../protocol/conversation';
import type { ToolResult } from '../../protocol/events';
import { builtInToolName } from '../../protocol/tools/tool-names';

const ADVISE_AFTER = 3;
const GIVE_UP_AFTER = 10;
/** The higher limit for a command that sleeps, since polling something slow takes many calls. */
const GIVE_UP_WAITING_AFTER = 30;
const SLEEPS = /\bsleep\s+\d/;

const REMARK = /"(?:description|explanation|justification)"\s*:\s*"(?:[^"\\]|\\.){0,1000}"/;
const ADVICE = /\n\nThis same call has now [^\n]*$/;
/** What differs between two runs of a command that did the same: how long it took, the time of day, and its log's name. */
const INCIDENTAL =
  /\b[\d.]{1,20} ?(?:ms|s|secs?|seconds)\b|duration_ms:? [\d.]+|\d\d:\d\d:\d\d(?:\.\d+)?|^\[\d+ bytes cut\..*$/gm;

/** Detects an agent that repeats one call, or a cycle of calls, without progress. */
export class Repeats {
  /** Every pair of a call and its result so far. */
  private readonly known = new Set<string>();
  /** How often each pair has come since the last new one, which was progress. */
  private readonly sinceProgress = new Map<string, number>();
  /** How often each call has failed, with any message, since one last worked. Commands are judged by output instead. */
  private readonly failures = new Map<string, number>();
  /** The pairs of the latest reply. Each counts once, since the model reads no advice in between. */
  private readonly inReply = new Set<string>();

  private readonly repeatedTools = new Set<string>();
  /** Saves `note` from hashing the result that `judge` has just hashed. */
  private judged?: { result: ToolResult; key: string };

  /** The tools of the calls that have had one result twice since the last progress. */
  get stuckOn(): string[] {
    return [...this.repeatedTools];
  }

  /** Adds advice to the result of a repeated call, and ends the agent after too many repeats. */
  judge(call: ToolCall, result: ToolResult): ToolResult {
    const key = pairKey(call, result);
    this.judged = { result: this.withAdvice(call, result, key), key };
    return this.judged.result;
  }

  private withAdvice(call: ToolCall, result: ToolResult, key: string): ToolResult {
    if (this.inReply.has(key) || result.outcome === 'held') return result;
    const same = (this.sinceProgress.get(key) ?? 0) + 1;
    const count =
      result.isError && !result.command ? Math.max(same, (this.failures.get(callKey(call)) ?? 0) + 1) : same;
    if (count < ADVISE_AFTER || result.ends) return result;
    const failed = result.outcome === 'denied' ? 'been denied' : 'failed';
    const [fact, kind] = result.isError ? [failed, 'failing call'] : ['had this same result', 'call with one result'];
    const text = `${result.text}\n\nThis same call has now ${fact} ${count} times. Do something different, or report what blocks you.`;
    const most = SLEEPS.test(result.command?.text ?? '') ? GIVE_UP_WAITING_AFTER : GIVE_UP_AFTER;
    if (count < most) return { ...result, text };
    return { ...result, text, ends: { status: 'limit', text: `It repeated one ${kind} ${count} times.` } };
  }

  note(call: ToolCall, result: ToolResult): void {
    const key = this.judged?.result === result ? this.judged.key : pairKey(call, result);
    this.judged = undefined;
    if (this.inReply.has(key)) return;
    this.inReply.add(key);
    if (!this.known.has(key)) this.progressed();
    if (this.sinceProgress.has(key)) this.repeatedTools.add(call.name);
    this.known.add(key);
    this.sinceProgress.set(key, (this.sinceProgress.get(key) ?? 0) + 1);
    if (result.isError) this.failures.set(callKey(call), (this.failures.get(callKey(call)) ?? 0) + 1);
    else this.failures.clear();
  }

  replied(): void {
    this.inReply.clear();
  }

  /** Resets the counts. After new mail, the same call may be worth making again. */
  forget(): void {
    this.known.clear();
    this.failures.clear();
    this.progressed();
  }

  private progressed(): void {
    this.sinceProgress.clear();
    this.repeatedTools.clear();
  }
}

/** Identifies a call, less the remarks that a built-in tool ignores and a model may word anew each time. */
function callKey({ name, arguments: args }: ToolCall): string {
  return `${name} ${builtInToolName(name) ? args.replace(REMARK, '') : args}`;
}

function pairKey(call: ToolCall, { text, command, images = [] }: ToolResult): string {
  const said = text.replace(ADVICE, '');
  const hash = createHash('sha1').update(callKey(call));
  for (const { base64 } of images) hash.update(base64);
  return hash.update(command ? said.replace(INCIDENTAL, '') : said).digest('base64');
}
