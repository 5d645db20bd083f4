import { attemptsWith, isChosen } from '../../protocol/checks/attempts';
import type { Ending, Mail, ToolResult } from '../../protocol/events';
import { joinSections } from '../../protocol/text';
import { agentOf, isActive, isUnfinished, type AgentState, type RunState } from '../../protocol/state';
import { OUTCOME_TEXTS } from '../../protocol/tools/outcome';
import type { RunContext } from '../core/context';
import { reportOfMember } from '../groups/summary';
import { receiptOf } from '../mail/receipts';

/** Journals an agent's end: results for its open calls, the return of its budget, and the report to its parent. */
export function recordEnd(run: RunContext, id: string, { status, text }: Ending): void {
  const { state, ledger } = run;
  const record = run.engineState.of(id);
  // Every call needs a result, or no provider will accept this history when the agent is woken.
  for (const call of [...record.openCalls]) {
    const told = OUTCOME_TEXTS[call.id === record.startedCall ? 'interrupted' : 'stopped'];
    const result: ToolResult = { text: told, isError: true, outcome: 'stopped' };
    ledger.emit({ type: 'tool.finished', agent: id, callId: call.id, result });
  }
  if (status !== 'blocked') returnBudget(run, id);
  const receipt = receiptOf(run, id);
  const report: Mail = { from: id, kind: 'result', text, status, receipt, urgent: status !== 'done' || record.notify };
  const agent = agentOf(state, id);
  ledger.emit({
    type: 'agent.ended',
    agent: id,
    status,
    text,
    receipt,
    report: reportToParent(run, agent, report),
  });
}

function reportToParent(run: RunContext, agent: AgentState, report: Mail): Mail | undefined {
  if (agent.attempt) return reportOfAttempt(run.state, agent, report);
  if (agent.group) return reportOfMember(run, agent, report);
  return agent.parent ? report : undefined;
}

/** A parent wakes once for all the attempts: to the chosen one's report, or when the last has failed. */
function reportOfAttempt(state: RunState, agent: AgentState, report: Mail): Mail | undefined {
  const attempts = attemptsWith(state, agent);
  const atWork = attempts.filter((one) => one !== agent && isActive(one.status));
  if (report.status === 'stopped' && atWork.some(isChosen)) return undefined;
  const isOpen = agent.attempt?.standing === 'open' && report.status !== 'blocked';
  const remark =
    isChosen(agent) && report.status === 'done'
      ? `Of ${attempts.length} attempts, this one was taken and merged.`
      : isOpen && atWork.length === 0 && `None of the ${attempts.length} attempts passed, so nothing was merged.`;
  return {
    ...report,
    text: joinSections([remark, report.text], '\n\n'),
    ...(isOpen && { urgent: atWork.length === 0 }),
  };
}

/** Returns an agent's unspent budget to the nearest ancestor that can still use it. */
function returnBudget(run: RunContext, id: string): void {
  const { parent, budgetLeft } = agentOf(run.state, id);
  if (parent === undefined || budgetLeft === 0) return;
  run.ledger.emit({ type: 'budget.moved', from: id, to: parent, amount: budgetLeft });
  if (!isUnfinished(agentOf(run.state, parent).status)) returnBudget(run, parent);
}
