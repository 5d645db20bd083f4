import { clip } from '../text';

/** The events of Claude Code's at which Swarm runs hooks. */
export const HOOK_EVENTS = [
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'UserPromptSubmit',
  'SessionStart',
  'SubagentStart',
  'Stop',
  'SubagentStop',
  'SessionEnd',
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];

export type HookOutcome = 'passed' | 'allowed' | 'asked' | 'rewrote' | 'blocked' | 'failed' | 'stopped' | 'skipped';

export interface HookRan {
  type: 'hook.ran';
  agent: string;
  event: HookEvent;
  command: string;
  /** What it was run for, such as `Edit src/app.ts`. */
  target?: string;
  outcome: HookOutcome;
  /** Its reason, its message for the user, or why it failed. */
  text?: string;
}

const OUTCOME_WORDS: Record<HookOutcome, string> = {
  passed: 'ran',
  allowed: 'allowed',
  asked: 'asked about',
  rewrote: 'rewrote',
  blocked: 'blocked',
  failed: 'failed',
  stopped: 'was stopped',
  skipped: 'did not run',
};

const LONGEST_COMMAND = 120;

/** One run of a hook, as the log and the terminal show it. */
export function describeHookRun({ event, command, target, outcome, text }: HookRan): string {
  const shown = clip(command.trim().replace(/\s+/g, ' '), LONGEST_COMMAND);
  const isDecision = ['allowed', 'asked', 'rewrote', 'blocked'].includes(outcome);
  const about = target ? `${isDecision ? '' : ' for'} ${target}` : '';
  return `${event} hook ${OUTCOME_WORDS[outcome]}${about}: ${shown}${text ? `\n${text}` : ''}`;
}
