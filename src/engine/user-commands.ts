import { interpret } from '../definitions/addressing';
import type { ReviewComment } from '../protocol/changes/review';
import { isPassedOver } from '../protocol/checks/attempts';
import type { RunCommand } from '../protocol/commands';
import type { AgentDefinition } from '../protocol/definition';
import { Refusal } from '../protocol/errors';
import type { Attached } from '../protocol/events';
import { membersWith } from '../protocol/groups/group';
import { agentOf, fellShort, isActive, lineageOf, ROOT } from '../protocol/state';
import { approvePlan } from './approvals/plan-approval';
import { nearestToWake, reviewMessages } from './changes/comments';
import { keep, redo, undo } from './changes/undo';
import { restatedBudget, statedBudget } from '../protocol/stated-budget';
import { restoreCheckpoint, undoRestore } from './checkpoints/checkpoint';
import type { RunContext } from './core/context';
import { checkModelTakes, readAttachments } from './mail/attachments';
import { fromSwarm, fromUser, sendNotice, sendUpdate, withAttached } from './mail/mail';
import { modelForAgent } from './profiles/agent-model';
import type { Profiles } from './profiles/profiles';
import type { Services } from './services';
import type { Supervisor } from './supervisor/supervisor';
import { canDelegate } from './team/delegation';
import { stopMembers, wakeMembers } from './team/groups';

/** Carries out a user's command, or throws a `Refusal` that says why it cannot. */
export async function handleCommand(run: RunContext, services: Services, command: RunCommand): Promise<void> {
  const { ledger } = run;
  const { supervisor, prompts, toolbox, shell, spending } = services;
  switch (command.type) {
    case 'message': {
      await services.hooks.vetMessage(command.agent, command.text);
      const attached = await readAttachments(run.host, command.attachments);
      if (attached.length > 0) await checkModelTakes(run.host, readerModel(run, command), attached);
      for (const text of await toolbox.connect()) ledger.emit({ type: 'agent.note', agent: ROOT, text });
      for (let stop; (stop = supervisor.pendingStop(command.agent));) await stop;
      return message(run, services, command, attached);
    }
    case 'answer':
      return prompts.answer(command.prompts, command.answer);
    case 'stop':
      await supervisor.stop(command.agent ?? ROOT, { status: 'stopped', text: 'Stopped by the user.' });
      if (!isActive(agentOf(run.state, ROOT).status)) ledger.continue();
      await services.browsers.closed();
      return;
    case 'stopGroup':
      await stopMembers(supervisor, groupWith(run, command.agent), 'Stopped by the user.');
      return;
    case 'retryGroup': {
      for (const text of await toolbox.connect()) ledger.emit({ type: 'agent.note', agent: ROOT, text });
      const mail = fromUser('message', { kind: 'plain', text: 'Try your task again, from where you stopped.' });
      await wakeMembers(run, supervisor, groupWith(run, command.agent), { mail, isChosen: fellShort });
      return;
    }
    case 'stopProcess':
      return shell.background.kill(command.process, { kind: 'killed' });
    case 'addBudget':
      return addBudget(run, supervisor, command.amount);
    case 'configure':
      if (command.model) run.host.models.check(command.model);
      ledger.emit({ ...command, type: 'run.configured' });
      if (command.check !== undefined) tellOfCheck(run);
      spending.reconsider();
      return prompts.reconsider();
    case 'recheck': {
      const { check, status } = agentOf(run.state, ROOT);
      if (!check || status !== 'done')
        throw new Refusal('Only a run that is done and has a check can be checked again.');
      return supervisor.finishAgain(ROOT);
    }
    case 'undo':
      return undo(run, command);
    case 'takeAttempt':
      return (await import('./attempts/take')).takeAttempt(run, services, command.agent);
    case 'redo':
      if (lineageOf(run.state, command.agent).some((one) => isPassedOver(one) && one.undone))
        throw new Refusal('Another attempt was taken in place of this one. Take it again to have its changes back.');
      return redo(run, command);
    case 'keep':
    case 'unkeep':
      return keep(run, command, command.type === 'keep');
    case 'review':
      return review(run, services, command.comments);
    case 'restoreCheckpoint':
      return restoreCheckpoint(run);
    case 'undoRestore':
      return undoRestore(run);
    case 'approvePlan':
      approvePlan(run);
      return prompts.reconsider();
    case 'pause':
      return ledger.pause({ cause: 'user', message: 'Paused.' });
    case 'continue':
      return ledger.continue();
  }
}

function groupWith({ state }: RunContext, member: string) {
  const members = membersWith(state, agentOf(state, member));
  if (members.length === 0) throw new Refusal(`${agentOf(state, member).name} is in no group.`);
  return members;
}

/** The model of the agent that will read a message. */
function readerModel(run: RunContext, { agent, text }: Extract<RunCommand, { type: 'message' }>): string {
  const addressed = interpret(text, run.host.project(), run.state.definitions);
  if (addressed.kind === 'plain') return agentOf(run.state, agent).model;
  return modelForAgent(run, addressed.agent, addressed.kind === 'call' ? ROOT : undefined).model;
}

function message(
  run: RunContext,
  { supervisor, profiles }: Services,
  { agent, text }: Extract<RunCommand, { type: 'message' }>,
  attached: Attached[],
): void {
  const { host, state } = run;
  if (!text.trim() && attached.length === 0) throw new Refusal('The message is empty.');
  const addressed = interpret(text, host.project(), state.definitions);
  if (addressed.kind === 'lead') switchDefinition(run, profiles, addressed.agent);
  // A client's run has the budget that the client gave it, and its messages may quote a ticket.
  const stated = state.summary.drivenBy ? undefined : statedBudget(text);
  if (stated !== undefined) setBudget(run, profiles, stated);
  if (addressed.kind !== 'call') {
    const mail = withAttached(fromUser('message', addressed), attached);
    supervisor.wake(addressed.kind === 'lead' ? ROOT : agent, mail);
    // The message takes the place of an approval.
    if (agent === ROOT && state.summary.pause?.cause === 'plan') run.ledger.continue();
    return;
  }
  if (!isActive(agentOf(state, ROOT).status)) supervisor.reopen(ROOT);
  const task = withAttached(fromUser('task', addressed), attached);
  const child = supervisor.spawn({ parent: ROOT, definition: addressed.agent, budget: 0, counted: false, task });
  sendNotice(run, ROOT, `The user gave ${addressed.agent.name} (${child}) this task: ${addressed.text}`);
}

/** A comment is plain text: it calls no agent or command, and states no budget. */
async function review(
  run: RunContext,
  { supervisor, toolbox, hooks }: Services,
  comments: ReviewComment[],
): Promise<void> {
  const messages = await reviewMessages(run, comments);
  for (const [agent, text] of messages) await hooks.vetMessage(agent, text);
  for (const text of await toolbox.connect()) run.ledger.emit({ type: 'agent.note', agent: ROOT, text });
  const pendingStop = () => [...messages.keys()].map((agent) => supervisor.pendingStop(agent)).find(Boolean);
  for (let stop; (stop = pendingStop());) await stop;
  // Waking one agent can take the files that another needs.
  for (const [agent, text] of messages)
    supervisor.wake(nearestToWake(run, agent), fromUser('message', { kind: 'plain', text }));
}

function tellOfCheck(run: RunContext): void {
  const { check } = agentOf(run.state, ROOT);
  sendUpdate(
    run,
    ROOT,
    check ? `The user has set the check that you must pass: ${check.command}` : 'The user has lifted your check.',
  );
}

function switchDefinition(run: RunContext, profiles: Profiles, definition: AgentDefinition): void {
  const { state, ledger } = run;
  const root = agentOf(state, ROOT);
  // A command may run as the same agent with other limits.
  if (JSON.stringify(run.engineState.of(ROOT).profile.definition) === JSON.stringify(definition)) return;
  if (root.status === 'working') throw new Refusal(`${root.name} is working. Wait for it or stop it, then switch.`);
  const { model, note } = modelForAgent(run, definition);
  const profile = profiles.for(definition, { isRoot: true, hasBudget: root.budget > 0, model });
  ledger.emit({ type: 'agent.recast', agent: ROOT, profile: profile.id, name: definition.name, model });
  ledger.emit({ type: 'agent.note', agent: ROOT, text: `${definition.name} has taken over. ${note ?? ''}`.trim() });
}

/** Gives the run the budget that a follow-up states. */
function setBudget(run: RunContext, profiles: Profiles, stated: number): void {
  const { state, ledger, engineState } = run;
  const root = agentOf(state, ROOT);
  const amount = restatedBudget(root, stated) - root.budget;
  if (amount > 0 && !canDelegate(run, ROOT)) {
    const { name, model, status } = root;
    const profile = profiles.for(engineState.of(ROOT).profile.definition, { isRoot: true, hasBudget: true, model });
    if (!profile.tools.some((tool) => tool.name === 'DelegateTask'))
      throw new Refusal(`${name} cannot delegate. Leave the budget out, or start the message with /coordinator.`);
    if (status === 'working')
      throw new Refusal(`${name} is working alone. Wait for it or stop it, then give a budget.`);
    ledger.emit({ type: 'agent.recast', agent: ROOT, profile: profile.id, name, model });
  }
  if (amount !== 0) ledger.emit({ type: 'budget.moved', to: ROOT, amount });
  const inUse = root.budget > stated ? `, since more than ${stated} are in use` : '';
  sendUpdate(run, ROOT, `The run's agent budget is now ${root.budget}${inUse}. You have ${root.budgetLeft} left.`);
}

function addBudget(run: RunContext, supervisor: Supervisor, amount: number): void {
  const root = agentOf(run.state, ROOT);
  if (!Number.isInteger(amount) || amount < 1) throw new Refusal('Give a whole number of agents, 1 or more.');
  if (!canDelegate(run, ROOT)) throw new Refusal(`${root.name} cannot delegate. Start a new run with a budget.`);
  run.ledger.emit({ type: 'budget.moved', to: ROOT, amount });
  const text = `The user added ${amount} to your agent budget. You have ${root.budgetLeft} left.`;
  supervisor.post(ROOT, fromSwarm(text, isActive(root.status)));
}
