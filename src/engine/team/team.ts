import { untilAborted } from '../../protocol/abort';
import { Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { membersOf } from '../../protocol/groups/group';
import { joinSections } from '../../protocol/text';
import { agentOf, isUnfinished, type AgentState } from '../../protocol/state';
import type { OutgoingMessage, Team } from '../../tools/team';
import { checkMayWake, claimAnew } from '../changes/claims';
import type { AgentContext } from '../core/context';
import { escapeTags, listGlobs } from '../core/quoting';
import { searchAgents } from '../profiles/catalogue';
import type { Supervisor } from '../supervisor/supervisor';
import { competes, startAttempts } from './attempts';
import { canDelegate, checkBudget, childNamed, choose, define, delegate } from './delegation';
import { stopMembers, wakeMembers } from './groups';
import { roster } from './roster';

export function teamFor(supervisor: Supervisor, context: AgentContext): Team {
  const { run, id } = context;
  return {
    define: (definition) => define(context, definition),
    choose: (delegation) => choose(run, delegation),
    delegate: (delegation) => (competes(delegation) ? startAttempts : delegate)(supervisor, context, delegation),
    fanOut: async (delegation, items) => (await import('./fan-out')).fanOut(supervisor, context, delegation, items),
    send: (outgoing) => send(supervisor, context, outgoing),
    wait: () => wait(context),
    writeTodos: (todos) => run.ledger.emit({ type: 'todos.written', agent: id, todos }),
    list: (search) =>
      search ? escapeTags(searchAgents(search, run.host.project(), run.state.definitions.values())) : roster(run, id),
    stop: (child) => stop(supervisor, context, child),
  };
}

async function send(
  supervisor: Supervisor,
  context: AgentContext,
  { to, message, budget = 0, files = [], blocked }: OutgoingMessage,
): Promise<ToolResult> {
  const { run, id, signal } = context;
  const { state } = run;
  const { parent, group } = agentOf(state, id);
  const mail = { from: id, kind: 'message', text: message, urgent: true } as const;

  if (to.trim().toLowerCase() === 'parent' || to === parent) {
    if (!parent) throw new Refusal('You have no parent. Your reply goes to the user.');
    if (budget > 0) throw new Refusal('Budget goes only to children. Yours returns by itself when you end.');
    if (files.length > 0) throw new Refusal('Only your parent can change your files. Ask for them in the message.');
    if (blocked) return { text: 'Sent. The reply will wake you.', ends: { status: 'blocked', text: message } };
    if (group) throw new Refusal('Your parent hears from your group once, at its end. Say this in your final report.');
    supervisor.post(parent, mail);
    return { text: 'Sent.' };
  }
  if (blocked) throw new Refusal('blocked is only for a message to your parent. To wait for a child, call Wait.');
  const members = membersOf(state, id, to);
  if (members.length > 0) {
    if (budget > 0 || files.length > 0) throw new Refusal('Budget and files go to one member, by its name.');
    const isChosen = ({ status }: AgentState) => status !== 'done';
    const count = await wakeMembers(run, supervisor, members, { mail, isChosen, signal });
    return { text: `Sent to the ${count} that are not done. One summary arrives when all have ended.` };
  }
  const child = childNamed(context, to);
  for (let stop; (stop = supervisor.pendingStop(child.id));) await untilAborted(stop, signal);
  signal.throwIfAborted();
  if (budget > 0) {
    if (!canDelegate(run, child.id))
      throw new Refusal(`${child.name} was created without a budget, so it cannot delegate.`);
    checkBudget(run, id, budget);
  }
  const given = files.length > 0 ? claimAnew(run, id, child, files) : undefined;
  if (given) run.ledger.emit({ type: 'files.given', agent: child.id, files: given });
  if (budget > 0) {
    checkMayWake(run, child.id);
    run.ledger.emit({ type: 'budget.moved', from: id, to: child.id, amount: budget });
  }
  const text = joinSections(
    [
      message,
      budget > 0 && `Your agent budget is now ${child.budgetLeft}.`,
      given && `You may now write only: ${listGlobs(given)}.`,
    ],
    '\n\n',
  );
  supervisor.wake(child.id, { ...mail, text });
  return { text: `Sent to ${child.name} (${child.id}). Its result arrives as a message.` };
}

function wait({ run, id }: AgentContext): ToolResult {
  const hasNews = run.engineState.of(id).inbox.some((mail) => mail.kind !== 'notice');
  if (hasNews || agentOf(run.state, id).activeBelow > 0) return { text: 'Waited.', waits: true };
  throw new Refusal('Nobody below you is working, so there is nothing to wait for. Go on, or give your final report.');
}

async function stop(supervisor: Supervisor, context: AgentContext, wanted: string): Promise<string> {
  const members = membersOf(context.run.state, context.id, wanted);
  if (members.length > 0) {
    const count = await untilAborted(stopMembers(supervisor, members, 'Stopped by its parent.'), context.signal);
    return `Stopped ${count} of the group's ${members.length} agents.`;
  }
  const child = childNamed(context, wanted);
  const wasUnfinished = isUnfinished(child.status);
  await untilAborted(supervisor.stop(child.id, { status: 'stopped', text: 'Stopped by its parent.' }), context.signal);
  return wasUnfinished ? `Stopped ${child.name} (${child.id}).` : `${child.name} had already ended (${child.status}).`;
}
