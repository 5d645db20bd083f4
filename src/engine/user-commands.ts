import { interpret } from '../definitions/addressing';
import type { Command } from '../protocol/commands';
import type { AgentDefinition } from '../protocol/definition';
import { Refusal } from '../protocol/errors';
import { agentOf, isActive, ROOT } from '../protocol/state';
import { redo, undo } from './changes/undo';
import { restoreCheckpoint, undoRestore } from './checkpoints/checkpoint';
import type { Engine } from './core/context';
import { fromSwarm, fromUser, sendNotice } from './mail/mail';
import type { Profiles } from './profiles/profiles';
import type { Services } from './services';
import type { Lifecycle } from './supervisor/supervisor';
import { canDelegate } from './team/delegation';

/** Throws a `Refusal` for what cannot be done. */
export async function obey(engine: Engine, services: Services, command: Command): Promise<void> {
  const { ledger } = engine;
  const { supervisor, prompts, toolbox, shell, spending } = services;
  switch (command.type) {
    case 'message':
      for (const text of await toolbox.connect()) ledger.emit({ type: 'agent.note', agent: ROOT, text });
      for (let stop; (stop = supervisor.pendingStop(command.agent));) await stop;
      return message(engine, services, command);
    case 'answer':
      return prompts.answer(command.prompts, command.answer);
    case 'stop':
      await supervisor.stop(command.agent ?? ROOT, { status: 'stopped', text: 'Stopped by the user.' });
      if (!isActive(agentOf(engine.state, ROOT).status)) ledger.continue();
      return;
    case 'stopProcess':
      return shell.kill(command.process);
    case 'addBudget':
      return addBudget(engine, supervisor, command.amount);
    case 'configure':
      if (command.model) engine.host.models.check(command.model);
      ledger.emit({ ...command, type: 'run.configured' });
      spending.reconsider();
      return prompts.reconsider();
    case 'undo':
      return undo(engine, command.agent);
    case 'redo':
      return redo(engine, command.agent);
    case 'restoreCheckpoint':
      return restoreCheckpoint(engine);
    case 'undoRestore':
      return undoRestore(engine);
    case 'pause':
      return ledger.pause({ cause: 'user', message: 'Paused.' });
    case 'continue':
      return ledger.continue();
  }
}

function message(
  engine: Engine,
  { supervisor, profiles }: Services,
  { agent, text, attachments }: Extract<Command, { type: 'message' }>,
): void {
  const { host, state } = engine;
  if (!text.trim() && !attachments?.length) throw new Refusal('The message is empty.');
  const addressed = interpret(text, host.project(), state.definitions);
  if (addressed.kind === 'plain') return supervisor.wake(agent, fromUser('message', addressed, attachments));
  if (addressed.kind === 'lead') {
    recast(engine, profiles, addressed.agent);
    return supervisor.wake(ROOT, fromUser('message', addressed, attachments));
  }
  if (!isActive(agentOf(state, ROOT).status)) supervisor.reopen(ROOT);
  const task = fromUser('task', addressed, attachments);
  const child = supervisor.spawn({ parent: ROOT, definition: addressed.agent, budget: 0, counted: false, task });
  sendNotice(engine, ROOT, `The user gave ${addressed.agent.name} (${child}) this task: ${addressed.text}`);
}

function recast(engine: Engine, profiles: Profiles, definition: AgentDefinition): void {
  const { state, host, ledger } = engine;
  const root = agentOf(state, ROOT);
  // A command may run as the same agent with other limits.
  if (JSON.stringify(engine.memory.of(ROOT).profile.definition) === JSON.stringify(definition)) return;
  if (root.status === 'working') throw new Refusal(`${root.name} is working. Wait for it or stop it, then switch.`);
  const { model, note } = host.models.resolve(definition.model, state.summary.model, state.summary.model);
  const profile = profiles.for(definition, { isRoot: true, hasBudget: root.budget > 0, model });
  ledger.emit({ type: 'agent.recast', agent: ROOT, profile: profile.id, name: definition.name, model });
  ledger.emit({ type: 'agent.note', agent: ROOT, text: `${definition.name} has taken over. ${note ?? ''}`.trim() });
}

function addBudget(engine: Engine, supervisor: Lifecycle, amount: number): void {
  const root = agentOf(engine.state, ROOT);
  if (!Number.isInteger(amount) || amount < 1) throw new Refusal('Give a whole number of agents, 1 or more.');
  if (!canDelegate(engine, ROOT)) throw new Refusal(`${root.name} cannot delegate. Start a new run with a budget.`);
  engine.ledger.emit({ type: 'budget.moved', to: ROOT, amount });
  const text = `The user added ${amount} to your agent budget. You have ${root.budgetLeft} left.`;
  supervisor.post(ROOT, fromSwarm(text, isActive(root.status)));
}
