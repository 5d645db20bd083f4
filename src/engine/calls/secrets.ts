import { onlyReads, type PathAccess } from '../../permissions/access';
import { decide } from '../../permissions/decide';
import { Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { isMap } from '../../protocol/is-map';
import { agentOf } from '../../protocol/state';
import { MASK, NOTE } from '../../secrets/masker';
import { isSecretFile } from '../../secrets/secret-files';
import type { PreparedCall, Tool } from '../../tools/tool';
import { decodeText } from '../../workspace/files/file-text';
import { displayPath } from '../../workspace/paths/paths';
import { policyOf } from '../approvals/policy';
import { filesFor } from '../changes/files';
import type { AgentContext } from '../core/context';

/**
 * A call's input with the real text for each mask, or undefined if it can stay as it is. A value goes back only into a
 * file that holds it now. Any other use of a mask that could reach a file is refused.
 */
export async function unmasked(
  context: AgentContext,
  tool: Tool,
  input: unknown,
  call: PreparedCall,
): Promise<unknown> {
  const { run, id } = context;
  const { secrets } = run;
  const { history } = run.engineState.of(id);
  // A resumed run may no longer know a value that it masked.
  const wasGiven = (mask: string) =>
    history.some(({ role, text }) => role === 'tool' && text.includes(NOTE) && text.includes(mask));
  const masks = [...new Set(JSON.stringify(input).match(MASK))].filter((one) => secrets.isMask(one) || wasGiven(one));
  const [first] = masks;
  if (!first) return undefined;
  if (!call.paths) {
    if (!tool.runsProgram || onlyReads(call.accesses ?? [])) return undefined;
    throw new Refusal(
      `Nothing was run: ${first} is a mask, not the value. Let the program load the value from its file, and change files with Edit.`,
    );
  }

  const meanings = new Map<string, string>();
  for (const file of call.paths) {
    const text = await textOf(context, file);
    const shown = displayPath(agentOf(run.state, id).workspace, file);
    for (const mask of masks) {
      const [meaning, other] = new Set([...secrets.hiddenBy(mask, text), ...(text.includes(mask) ? [mask] : [])]);
      if (meaning === undefined) {
        const advice = call.paths.length > 1 ? 'Change one file in each call' : 'Have the code load it by its name';
        throw new Refusal(`Nothing was written: ${mask} is a mask for a value that ${shown} does not hold. ${advice}.`);
      }
      if (other !== undefined || meaning !== (meanings.get(mask) ?? meaning)) {
        throw new Refusal(`Nothing was written: ${mask} stands for several values here. Use Edit, and leave it out.`);
      }
      meanings.set(mask, meaning);
    }
  }
  return mapStrings(input, (text) => text.replace(MASK, (mask) => meanings.get(mask) ?? mask));
}

/** Rereads the secret files: before a call that can change them or shows a page, and after a call that can print them. */
export function refreshSecrets({ run, id }: AgentContext, tool: Tool, { accesses = [] }: PreparedCall, hasRun = false) {
  const touched = accesses.flatMap((access) => ('path' in access ? access.path : []));
  if (tool.showsPage && !hasRun) return run.secrets.refresh(agentOf(run.state, id).workspace);
  if (touched.length === 0 && !tool.runsProgram) return undefined;
  // `BashOutput` has no accesses, whatever its command does.
  const reads = accesses.length > 0 && onlyReads(accesses);
  const needed = hasRun ? reads || tool.runsProgram || touched.some(isSecretFile) : !reads;
  if (!needed) return undefined;
  const afterCommand = hasRun && tool.runsProgram && !reads;
  return run.secrets.refresh(agentOf(run.state, id).workspace, { touched, afterCommand });
}

/**
 * Starts to watch for secret files that a call makes, and returns what to call once it has run. The agent may see the
 * values that it gave in `typed`.
 */
export function watchSecretFiles(
  { run, id }: AgentContext,
  tool: Tool,
  { accesses = [] }: PreparedCall,
  typed: string,
) {
  const named = accesses.flatMap((one) => (one.kind === 'edit' && isSecretFile(one.path) ? one.path : []));
  if (named.length === 0 && (!tool.runsProgram || onlyReads(accesses))) return undefined;
  const madeFiles = run.secrets.made.watch(named, tool.runsProgram ?? false, agentOf(run.state, id).workspace);
  return () => {
    const made = madeFiles();
    if (made.length > 0 && run.state.summary.mode === 'auto') run.secrets.show(id, made, typed);
  };
}

/**
 * Learns the secrets that a result quotes, and lets the agent see those of a secret file that it was allowed to read.
 */
export function noteSecrets({ run, id }: AgentContext, tool: Tool, call: PreparedCall, { text }: ToolResult): void {
  const { secrets, state } = run;
  if (tool.runsProgram) secrets.learnQuoted(text, agentOf(state, id).workspace);
  // Nobody was asked about a file that the run made, and a program may have copied the user's values into it.
  const wasAllowed = (access: PathAccess) => {
    if (!secrets.made.has(access.path) && !access.justWritten) return true;
    const { places, ...policy } = policyOf(run, id);
    if (!places.isMadeByRun) return true;
    return decide(access, { ...policy, places: { ...places, isMadeByRun: undefined } }).action === 'allow';
  };
  const allowed = call.accesses?.flatMap((one) =>
    one.kind === 'read' && isSecretFile(one.path) && wasAllowed(one) ? one.path : [],
  );
  if (allowed?.length) secrets.show(id, allowed, text);
}

/** Masks secrets in a result and says so, or the model would take a mask for a fault to fix. */
export function maskResult({ run, id }: AgentContext, result: ToolResult): ToolResult {
  const text = run.secrets.mask(result.text, id);
  return text === result.text ? result : { ...result, text: `${text}\n${NOTE}` };
}

/** A file's text, decoded as the file tools decode it. */
async function textOf(context: AgentContext, file: string): Promise<string> {
  const files = filesFor(context);
  const bytes = await files.read(file);
  const decoded = bytes && (await decodeText(bytes, () => files.declaredEncoding(file)));
  return decoded && decoded.kind !== 'binary' ? decoded.text : '';
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, mapStrings(field, change)]));
}
