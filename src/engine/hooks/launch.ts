import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { Hook } from '../../definitions/hooks/hook';
import { hasScripts } from '../../definitions/hooks/scripts';
import { runCommand } from '../../exec/run-command';
import { messageOf } from '../../protocol/errors';
import { joinSections } from '../../protocol/text';
import type { Mode } from '../../protocol/rules';
import { agentOf, ROOT } from '../../protocol/state';
import { shellWord } from '../../protocol/tools/argv';
import type { HookEvent } from '../../protocol/tools/hooks';
import { toPosix } from '../../workspace/paths/paths';
import type { AgentContext } from '../core/context';
import { failed, readAnswer, type HookAnswer } from './answer';
import { updateTranscript } from './transcript';

const TIMEOUTS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 1.5 };
const DEFAULT_TIMEOUT = 600;
const LONGEST_TIMEOUT = 86_400;
const LONGEST_SESSION_END = 60;
const PERMISSION_MODES: Record<Mode, string> = { ask: 'default', edits: 'acceptEdits', auto: 'auto' };

/** The agent's own copy of the folder that a hook calls the project. */
function folderFor({ run, id }: AgentContext, { projectFolder }: Hook): string {
  const own = path.resolve(agentOf(run.state, id).workspace, path.relative(run.host.folder, projectFolder));
  // A worktree is gone once it has been merged.
  return existsSync(own) ? own : projectFolder;
}

/**
 * The line to run for a hook, or why there is none. Only the scripts that were loaded and accepted ever run: a worktree
 * that lacks them, or has others, gets the main folder's.
 */
export function lineFor(context: AgentContext, hook: Hook): { line: string } | { why: string } {
  const { status, scripts, projectFolder, command, withFullPaths } = hook;
  if (status === 'unusable') return { why: 'Swarm cannot run it' };
  if (status === 'unaccepted') return { why: 'it is not accepted' };
  if (hook.fromRepository && !hasScripts(projectFolder, scripts))
    return { why: 'its script has changed since it was accepted' };
  const folder = folderFor(context, hook);
  if (folder === projectFolder || hasScripts(folder, scripts)) return { line: command };
  return withFullPaths ? { line: withFullPaths } : { why: 'its script is not the same in this worktree' };
}

/** Runs one hook, outside the sandbox. Throws only when the signal aborts. */
export async function launchHook(context: AgentContext, hook: Hook, line: string, fields: object): Promise<HookAnswer> {
  const { run, signal } = context;
  const { host, paths } = run;
  const cwd = folderFor(context, hook);
  const longest = hook.event === 'SessionEnd' ? LONGEST_SESSION_END : LONGEST_TIMEOUT;
  const seconds = Math.min(longest, hook.timeout ?? TIMEOUTS[hook.event] ?? DEFAULT_TIMEOUT);
  const envFile = hook.event === 'SessionStart' ? path.join(paths.root, `${randomUUID()}.env`) : undefined;
  try {
    const places = { ...pluginVariables(hook), CLAUDE_PROJECT_DIR: cwd, CLAUDE_ENV_FILE: envFile };
    // A line may hand them to a second shell, which would drop the backslashes of Windows.
    const variables = Object.fromEntries(
      Object.entries(places).map(([name, place]) => [name, place && toPosix(place)]),
    );
    const outcome = await runCommand(
      { ...host, env: { ...host.env, ...variables } },
      {
        command: withPluginRoot(line, hook),
        cwd,
        input: `${JSON.stringify({ ...commonFields(context), hook_event_name: hook.event, ...fields })}\n`,
        timeout: seconds * 1000,
        signal,
        separateErrors: true,
        skipSlots: true,
        wholeOutput: true,
      },
    );
    const answer = readAnswer(hook, outcome);
    if (!envFile || !existsSync(envFile)) return answer;
    const lost = 'What it wrote to CLAUDE_ENV_FILE is not passed on to commands.';
    return { ...answer, message: joinSections([answer.message, lost], '\n') };
  } catch (error) {
    signal.throwIfAborted();
    return failed(hook, messageOf(error));
  } finally {
    if (envFile) rmSync(envFile, { force: true });
  }
}

function commonFields({ run, id }: AgentContext) {
  const { workspace, definition } = agentOf(run.state, id);
  const transcript = updateTranscript(run, id);
  return {
    session_id: run.paths.id,
    transcript_path: transcript,
    cwd: workspace,
    permission_mode: PERMISSION_MODES[run.state.summary.mode],
    ...(id !== ROOT && { agent_id: id, agent_type: definition, agent_transcript_path: transcript }),
  };
}

/** Scripts tell by the other products' variables which one runs them, so those are set only for a command that names them. */
function pluginVariables({ variables = {}, command }: Hook) {
  if (variables.CLAUDE_PLUGIN_DATA) mkdirSync(variables.CLAUDE_PLUGIN_DATA, { recursive: true });
  const named = new Set([...command.matchAll(/\$\{?(\w+)/g)].map(([, name]) => name));
  const isSet = (name: string) => name.startsWith('CLAUDE_PLUGIN_') || named.has(name);
  return Object.fromEntries(Object.entries(variables).filter(([name]) => isSet(name)));
}

/** Claude Code fills the root in between single quotes too. A path that the shell could misread is left to the variable. */
function withPluginRoot(line: string, { pluginRoot }: Hook): string {
  const root = pluginRoot && toPosix(pluginRoot);
  return root && shellWord(root) === root ? line.replaceAll('${CLAUDE_PLUGIN_ROOT}', root) : line;
}
