import { useRef, useState } from 'react';
import { agentOf, isActive, readClock, ROOT, type AgentState, type RunSummary } from '../../../src/protocol/state';
import { formatCost, formatTokens, totalTokens, UPPER_BOUND_NOTE, type Usage } from '../../../src/protocol/usage';
import { formatDuration, plural } from '../../common/format';
import { IconButton } from '../../common/icon';
import { Link } from '../../common/link';
import { command, runFlow } from '../actions';
import { Banner } from '../parts/banner';
import { Form, NumberField } from '../parts/form';
import { useNow } from '../parts/use-now';
import { attempt, useIsPending } from '../store';
import type { RunView } from '../view';
import './run-header.css';

/** A goal's leading "agent budget N", which the title drops: the figures below it say the same. */
const LEADING_BUDGET = /^\s*agent budget \d+[.,:;]\s+(?=\S)/i;

export function RunHeader({ run }: { run: RunView }) {
  const { goal, pause } = run.summary;
  const root = agentOf(run, ROOT);
  const active = isActive(root.status);
  const { inputTokens, cachedTokens, outputTokens } = root.subtreeUsage;
  const isSwitching = useIsPending(
    ({ method, params }) => method === 'command' && (params.type === 'pause' || params.type === 'continue'),
  );
  const [addingBudget, setAddingBudget] = useState(false);
  const budgetButton = useRef<HTMLButtonElement>(null);
  const closeBudget = () => {
    setAddingBudget(false);
    budgetButton.current?.focus();
  };
  return (
    <section className="run-header" aria-label="Run">
      <div className="run-title">
        <h1 className="ellipsis grow" title={goal}>
          {goal.replace(LEADING_BUDGET, '')}
        </h1>
        {active && (
          <IconButton
            icon={pause ? 'debug-continue' : 'debug-pause'}
            label={pause ? 'Continue the run' : 'Pause'}
            busy={isSwitching}
            onClick={() => command({ type: pause ? 'continue' : 'pause' })}
          />
        )}
        {(active || run.processes.some(({ running }) => running)) && (
          <IconButton icon="debug-stop" label="Stop all" onClick={() => command({ type: 'stop' })} />
        )}
      </div>
      <div className="run-figures">
        {root.budget > 0 && (
          <span>
            <button
              ref={budgetButton}
              type="button"
              className="link"
              title="Agents created, out of the budget. Click to add budget."
              aria-expanded={addingBudget}
              onClick={() => setAddingBudget(!addingBudget)}
            >
              {root.spent}/{root.budget} agents
            </button>
          </span>
        )}
        <span
          title={`${formatTokens(inputTokens)} in (${formatTokens(cachedTokens)} cached), ${formatTokens(outputTokens)} out`}
        >
          {formatTokens(totalTokens(root.subtreeUsage))} tok
        </span>
        <span title={explainCost(root.subtreeUsage)}>{formatCost(root.subtreeUsage)}</span>
        <Elapsed summary={run.summary} />
      </div>
      {addingBudget && <AddBudget root={root} onClose={closeBudget} />}
    </section>
  );
}

function explainCost({ unpricedTokens, isUpperBound }: Usage): string {
  const notes = [
    isUpperBound && UPPER_BOUND_NOTE,
    unpricedTokens > 0 && `No price is known for ${plural(unpricedTokens, 'token')}.`,
  ];
  return notes.filter(Boolean).join(' ') || 'Cost so far';
}

function Elapsed({ summary: { clock, startedAt } }: { summary: RunSummary }) {
  const now = useNow(clock.since !== undefined);
  const title = `Time at work since ${new Date(startedAt).toLocaleString()}, without pauses`;
  return <span title={title}>{formatDuration(readClock(clock, now))}</span>;
}

function AddBudget({ root, onClose }: { root: AgentState; onClose: () => void }) {
  const add = async (amount: number) => (await attempt('command', { type: 'addBudget', amount })) && onClose();
  return (
    <Form action="Add Budget" onSubmit={(fields) => void add(Number(fields.get('amount')))} onCancel={onClose}>
      <NumberField label="More agents" name="amount" min={1} max={999_999} defaultValue={5} autoFocus />
      <p className="small muted">
        {root.name} can still start {plural(root.budgetLeft, 'agent')}.
      </p>
    </Form>
  );
}

export function DemoBanner() {
  const text = (
    <>
      <strong>Scripted demo.</strong> No model is called. The tools are real and work in a scratch folder.{' '}
      <Link onOpen={() => runFlow('newRun')}>Start your own</Link>
    </>
  );
  return <Banner tone="info" icon="play-circle" text={text} />;
}
