import type { ToolCall } from '../../protocol/conversation';
import { messageOf, Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { agentOf } from '../../protocol/state';
import { DELEGATION_TOOLS } from '../../protocol/tools/tool-names';
import type { PreparedCall, Tool } from '../../tools/tool';
import { authorize } from '../approvals/authorize';
import { canChangeFiles, checkpointBefore } from '../checkpoints/checkpoint';
import type { AgentContext } from '../core/context';
import { INTERRUPTED } from '../core/interrupted-call';
import { pauseOf } from '../core/pause';
import { giveFolderInstructions } from '../mail/folder-instructions';
import { mayCall } from '../profiles/tool-set';
import type { Toolbox } from '../profiles/toolbox';
import { maskResult, noteSecrets, refreshSecrets, unmasked } from './secrets';
import { toolContext, type ToolServices } from './tool-context';

export interface CallServices extends ToolServices {
  toolbox: Toolbox;
}

interface Performed {
  result: ToolResult;
  /** The files that the call was about. */
  paths: string[];
}

/** Takes each tool call from its arguments to its result. */
export class Calls {
  constructor(private readonly services: CallServices) {}

  /** Performs a call that the agent's model asked for, and journals its result. */
  async execute(context: AgentContext, call: ToolCall): Promise<void> {
    const { run, id } = context;
    const performed = await this.perform(context, call);
    const result = run.engineState.of(id).repeats.judge(call, performed.result);
    run.ledger.emit({ type: 'tool.finished', agent: id, callId: call.id, result });
    for (const file of performed.paths) giveFolderInstructions(context, file);
  }

  /** Whatever goes wrong is a result too, unless the agent is being stopped. Secrets in the result are masked. */
  async perform(context: AgentContext, call: ToolCall): Promise<Performed> {
    const { result, paths } = await this.attempt(context, call).catch((error: unknown): Performed => {
      context.signal.throwIfAborted();
      return { result: { text: messageOf(error), isError: true }, paths: [] };
    });
    return { result: maskResult(context, result), paths };
  }

  private async attempt(context: AgentContext, call: ToolCall): Promise<Performed> {
    const { toolbox } = this.services;
    const { run, id, signal } = context;
    const { ledger } = run;
    if (run.engineState.of(id).startedCall === call.id) throw new Refusal(INTERRUPTED);
    // The arguments come first: a call that was cut off may have lost its name too.
    const input = parseArguments(call.arguments, toolbox.find(call.name)?.bareText);
    const tool = this.toolFor(context, call.name);
    toolbox.checkPaths(tool, input, agentOf(run.state, id).workspace);
    let prepared = await tool.prepare(input, toolContext(this.services, context));
    await refreshSecrets(context, tool, prepared);
    const real = call.arguments.includes('secret:') && (await unmasked(context, tool, input, prepared));
    if (real) prepared = await tool.prepare(real, toolContext(this.services, context));
    await this.waitUntilAllowed(context, prepared);
    signal.throwIfAborted();
    ledger.emit({ type: 'agent.activity', agent: id, activity: { kind: 'tool', label: prepared.label } });
    if (!prepared.repeatable) {
      // On disk before it starts, so that a resumed run never does it twice.
      ledger.emit({ type: 'tool.started', agent: id, callId: call.id });
      while (!ledger.flush()) await ledger.unpaused(signal);
      // A power cut must not make a resumed run push or deploy again. A repeated edit is refused by its own checks.
      if (prepared.accesses?.some((access) => access.kind !== 'edit' && canChangeFiles(access))) await ledger.sync();
      signal.throwIfAborted();
    }
    let result: ToolResult;
    try {
      result = await prepared.run();
    } finally {
      // A command may have made a secret and printed it.
      await refreshSecrets(context, tool, prepared, true);
    }
    noteSecrets(context, tool, prepared, result);
    return { result, paths: prepared.paths ?? (result.path ? [result.path] : []) };
  }

  /** Returns when the call may run now. A paused run still puts its questions to the user. */
  private async waitUntilAllowed(context: AgentContext, prepared: PreparedCall): Promise<void> {
    // With nobody to ask, opening a paused run to undo something would deny what waits for the user.
    if (!context.run.host.attended) await pauseOf(context);
    for (let approved = false; ;) {
      // The mode, and who else is writing, can change during a wait.
      approved ||= await authorize(this.services.prompts, context, prepared);
      const wait = prepared.onlyAsks ? undefined : (pauseOf(context) ?? checkpointBefore(context, prepared.accesses));
      if (!wait) return;
      await wait;
    }
  }

  private toolFor({ run, id }: AgentContext, spelling: string): Tool {
    const { profile } = run.engineState.of(id);
    const { tools, definition } = profile;
    const tool = this.services.toolbox.find(spelling);
    const names = tools.map((spec) => spec.name);
    if (tool && mayCall(profile, tool.spec.name)) return tool;
    const name = tool?.spec.name;
    const needsBudget = DELEGATION_TOOLS.some((other) => other === name && definition.tools.includes(other));
    const problem = name
      ? `You do not have the tool ${name}${needsBudget ? ', as you have no budget' : ''}`
      : `Unknown tool ${spelling}`;
    throw new Refusal(`${problem}. Your tools: ${names.join(', ') || 'none'}.`);
  }
}

function parseArguments(text: string, bareText: string | undefined): unknown {
  if (bareText && !/^\s*[{"]/.test(text)) return { [bareText]: text };
  let parsed: unknown;
  try {
    parsed = JSON.parse(text.trim() || '{}');
  } catch (error) {
    const advice = 'If they were cut off for length, do the work in smaller calls.';
    throw new Refusal(`The arguments are not valid JSON (${messageOf(error)}), so nothing was done. ${advice}`);
  }
  if (bareText && typeof parsed === 'string' && !parsed.startsWith('{')) return { [bareText]: parsed };
  return parsed;
}
