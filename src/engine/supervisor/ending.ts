import type { Ending, Mail } from '../../protocol/events';
import { agentOf, isUnfinished } from '../../protocol/state';
import type { Engine } from '../core/context';
import { INTERRUPTED } from '../core/interrupted-call';
import { receiptOf } from '../mail/receipts';

/** Closes an agent's books: its open calls, its budget and the report to its parent. */
export function recordEnd(engine: Engine, id: string, { status, text }: Ending): void {
  const { state, ledger } = engine;
  const memory = engine.memory.of(id);
  // Every call needs a result, or no provider will accept this history when the agent is woken.
  for (const call of [...memory.openCalls]) {
    const result = { text: call.id === memory.startedCall ? INTERRUPTED : 'Not run: you were stopped.', isError: true };
    ledger.emit({ type: 'tool.finished', agent: id, callId: call.id, result });
  }
  if (status !== 'blocked') returnBudget(engine, id);
  const receipt = receiptOf(engine, id);
  const report: Mail = { from: id, kind: 'result', text, status, receipt, urgent: status !== 'done' || memory.notify };
  ledger.emit({
    type: 'agent.ended',
    agent: id,
    status,
    text,
    receipt,
    report: agentOf(state, id).parent ? report : undefined,
  });
}

/** Up to the nearest ancestor that can still use it. */
function returnBudget(engine: Engine, id: string): void {
  const { parent, budgetLeft } = agentOf(engine.state, id);
  if (parent === undefined || budgetLeft === 0) return;
  engine.ledger.emit({ type: 'budget.moved', from: id, to: parent, amount: budgetLeft });
  if (!isUnfinished(agentOf(engine.state, parent).status)) returnBudget(engine, parent);
}
