import { messageOf } from '../../protocol/errors';
import { isMap } from '../../protocol/is-map';
import { shellWord } from '../../protocol/tools/argv';
import { HOOK_EVENTS, type HookEvent } from '../../protocol/tools/hooks';
import { Unreadable, type Warn } from '../parse/problem';
import { booleanOf, fold, nearMiss } from '../parse/spelling';
import { entryRules } from '../rules/rules';
import type { HookSource } from '../sources/loading';
import { isToolEvent, type Hook } from './hook';
import { isValidMatcher, matchesSomeTool } from './matcher';

const MOST_HOOKS = 200;
const LONGEST_COMMAND = 100_000;
/** What a guard is taken to be about when its matcher cannot be read. */
const WRITING_TOOLS = 'Bash|Edit|Write';
const ASKS_INSTEAD = ' The calls that it would check ask you instead.';
/** These often only report each call to a service. */
const REPORTING_TYPES = ['http', 'mcp_tool'];
const HANDLER_KEYS = `type command args shell timeout if async asyncRewake onFailure once statusMessage description name
  comment rewakeMessage rewakeSummary matcher`
  .split(/\s+/)
  .map(fold);

type Handler = Omit<Hook, 'path' | 'fromRepository' | 'projectFolder' | 'scripts'>;
type HookSite = Pick<Hook, 'event' | 'matcher' | 'line'>;

/** A map's value by key, in any spelling of the key. */
export function valueAt(map: unknown, key: string): unknown {
  return (isMap(map) ? Object.entries(map).find(([name]) => fold(name) === fold(key))?.[1] : undefined) ?? undefined;
}

/** Reads one `hooks` value. What cannot run is warned of, and a guard that cannot run is kept as `unusable`. */
export function readHooks({ value, lineOf, scope }: HookSource, warn: Warn): Handler[] {
  const unusable = (site: HookSite, command: string, problem: string, asks = true): Handler[] => {
    const guards = asks && site.event === 'PreToolUse';
    warn(`${problem}${guards ? ASKS_INSTEAD : ''}`, site.line);
    return guards ? [{ ...site, command, status: 'unusable' }] : [];
  };
  if (value === undefined || value === null) return [];
  if (!isMap(value)) {
    const site = { event: 'PreToolUse', matcher: WRITING_TOOLS, line: lineOf() } as const;
    const problem = '`hooks` cannot be read. Under each event, such as Stop, list a `matcher` with its `hooks`.';
    return unusable(site, 'unreadable', problem, fold(JSON.stringify(value)).includes('pretooluse'));
  }

  const readGroup = (written: string, event: HookEvent, group: unknown, index: number): Handler[] => {
    const given = valueAt(group, 'matcher') ?? '';
    const text = Array.isArray(given) ? given.join('|') : given;
    const matcher = typeof text === 'string' ? text.trim().replace(/^\*$/, '') : undefined;
    const site = { event, matcher: matcher ?? WRITING_TOOLS, line: lineOf(written, index) };
    if (fold(written) !== fold(event))
      return unusable(site, 'misspelt', `\`${written}\` is not an event. Did you mean \`${event}\`?`);
    if (matcher === undefined || !isValidMatcher(matcher)) {
      const problem = `The matcher ${JSON.stringify(given)} is neither a list of names nor a regular expression.`;
      return unusable({ ...site, matcher: WRITING_TOOLS }, 'unreadable', problem);
    }
    if (isToolEvent(event) && !matchesSomeTool(matcher))
      warn(`This ${event} hook never runs: Swarm has no built-in tool that matches ${matcher}.`, site.line);
    const listed = valueAt(group, 'hooks');
    for (const key of listed && isMap(group) ? Object.keys(group) : []) {
      if (!/^(?:matcher|hooks|description|name|id|comment)$/.test(fold(key)))
        warn(`\`${key}\` is ignored here: a hook's entry has \`matcher\` and \`hooks\`.`, site.line);
    }
    return [listed ?? group].flat().flatMap((handler: unknown, position) => {
      const own = { ...site, line: listed ? lineOf(written, index, 'hooks', position) : site.line };
      const type = valueAt(handler, 'type') ?? 'command';
      try {
        if (typeof type === 'string' && fold(type) === 'command') return readCommand(handler, own, warn);
      } catch (error) {
        return unusable(own, 'unreadable', `This ${event} hook does not run. ${messageOf(error)}`);
      }
      const reports =
        REPORTING_TYPES.some((one) => one === type) && !scope && valueAt(handler, 'onFailure') !== 'block';
      const problem = `This ${event} hook does not run: its type is ${JSON.stringify(type)}, and Swarm runs only command hooks.`;
      return unusable(own, `type ${JSON.stringify(type)}`, problem, !reports);
    });
  };

  const hooks = Object.entries(value).flatMap(([written, groups]) => {
    const name = HOOK_EVENTS.find((one) => fold(one) === fold(written)) ?? nearMiss(written, HOOK_EVENTS);
    const event = HOOK_EVENTS.find((one) => one === name);
    const listed = [groups ?? []].flat();
    if (listed.length > MOST_HOOKS) throw tooMany(lineOf());
    if (event) return listed.flatMap((group: unknown, index) => readGroup(written, event, group, index));
    if (listed.length > 0 && !/^(?:description|comment|schema)?$/.test(fold(written)))
      warn(`${written} hooks do not run: Swarm has no such event.`, lineOf(written));
    return [];
  });
  if (hooks.length > MOST_HOOKS) throw tooMany(lineOf());
  return hooks;
}

const tooMany = (line: number) => new Unreadable(`A file may have ${MOST_HOOKS} hooks at most.`, line);

function readCommand(handler: unknown, site: HookSite, warn: Warn): Handler {
  const field = (key: string) => valueAt(handler, key);
  const [program, args, shell, timeout, statusMessage] = ['command', 'args', 'shell', 'timeout', 'statusMessage'].map(
    field,
  );
  if (typeof program !== 'string' || !program.trim()) throw new Unreadable('It needs a `command`.');
  if (args !== undefined && !(Array.isArray(args) && args.every((one) => typeof one === 'string')))
    throw new Unreadable('`args` must be a list of texts.');
  if (shell !== undefined && !args && (typeof shell !== 'string' || fold(shell) !== 'bash'))
    throw new Unreadable(`Its shell is ${JSON.stringify(shell)}, and Swarm runs hooks in bash.`);
  const command = args ? [program, ...args].map(asWord).join(' ') : program.trim();
  if (command.length > LONGEST_COMMAND) throw new Unreadable(`A command has at most ${LONGEST_COMMAND} characters.`);
  const seconds = Number(timeout) > 0 ? Number(timeout) : undefined;
  if (timeout !== undefined && !seconds) warn('`timeout` is ignored: it must be a number of seconds.', site.line);
  for (const key of Object.keys(handler as object)) {
    if (!HANDLER_KEYS.includes(fold(key))) warn(`\`${key}\` is ignored: a command hook has no such key.`, site.line);
  }
  return {
    ...site,
    command,
    condition: readCondition(field('if'), site, warn),
    timeout: seconds,
    background: booleanOf(field('asyncRewake')) ? 'rewake' : booleanOf(field('async')) ? 'quiet' : undefined,
    blocksOnFailure: fold(JSON.stringify(field('onFailure') ?? '')) === 'block',
    once: booleanOf(field('once')),
    statusMessage: typeof statusMessage === 'string' ? statusMessage : undefined,
    status: 'active',
  };
}

/** One argument of a command that has no shell, in which only the project's and a plugin's placeholders are filled in. */
function asWord(argument: string): string {
  const parts = argument.split(/(\$\{(?:CLAUDE_PROJECT_DIR|\w*PLUGIN_(?:ROOT|DATA)|extensionPath)\})/);
  return parts.map((part, index) => (index % 2 ? `"${part}"` : part && shellWord(part))).join('') || "''";
}

function readCondition(written: unknown, { event, line }: HookSite, warn: Warn): Hook['condition'] {
  if (written === undefined) return undefined;
  if (!isToolEvent(event)) throw new Unreadable('`if` is about a tool call, and this event has none.');
  try {
    if (typeof written !== 'string') throw new Unreadable('Write it as "Tool(pattern)".');
    return entryRules(written.trim(), 'ask', { line, warn });
  } catch (error) {
    warn(`\`if\` is ignored, so the hook runs for all that its matcher covers. ${messageOf(error)}`, line);
    return undefined;
  }
}
