import type { MouseEvent } from 'react';
import { assuranceOf, type Check } from '../../../src/protocol/checks/check';
import { isUnfinished } from '../../../src/protocol/state';
import { progressOf } from '../../../src/protocol/todos';
import { formatCost, formatTokens, totalTokens } from '../../../src/protocol/usage';
import { plural } from '../../common/format';
import { Icon } from '../../common/icon';
import { StatusIcon, type ShownStatus } from '../../common/status-icon';
import { command } from '../actions';
import { useNow } from '../parts/use-now';
import { prefetch } from '../previews';
import { getState, openInEditor } from '../store';
import { describeAgent, type Circumstances } from '../../../src/protocol/views/activity';
import { AgentName } from './agent-name';
import { indentOf, RowButton, Twistie, Usage } from './row-parts';
import type { Row, Tally } from './rows';
import { useWithPendingStop } from './use-description';

const TONES: Partial<Record<ShownStatus, string>> = {
  attention: 'warn',
  doubtful: 'warn',
  limit: 'warn',
  failed: 'bad',
};

interface Props extends Omit<Circumstances, 'now'> {
  row: Row;
  top: number;
  selected: boolean;
  onSelect: () => void;
  onFold: (folds: boolean) => void;
}

export function TreeRow({ row, top, selected, asks, after, paused, onSelect, onFold }: Props) {
  const { level, expanded, below } = row;
  const agent = useWithPendingStop(row.agent);
  const { id, name, budget, spent, subtreeUsage } = agent;
  const now = useNow(agent.activity?.kind === 'delayed');
  const { status, text } = describeAgent(agent, { asks, after, paused, now, hiddenShort: row.hiddenShort });
  const tokens = totalTokens(subtreeUsage);
  const progress = progressOf(agent.todos ?? []);
  const assurance = agent.status === 'done' && !agent.undone && assuranceOf(agent.check);
  const facts = [
    text,
    progress.total > 0 && `checklist ${progress.done} of ${progress.total} done`,
    expanded === false && describeBranch(below),
    budget > 0 && `budget ${spent} of ${budget} used`,
    `${formatTokens(tokens)} tokens`,
    formatCost(subtreeUsage),
    assurance,
  ].filter(Boolean);
  // The log is on its way while the button is still down. Selecting may move the rows, so a second press selects nothing.
  const selectEarly = ({ button, detail, target }: MouseEvent) => {
    if (button === 0 && detail === 1 && !(target as Element).closest('button, .twistie')) onSelect();
  };

  return (
    <div
      id={`agent-${id}`}
      role="treeitem"
      className={`row tree-row ${row.matches ? '' : 'muted'}`}
      style={{ top, paddingLeft: indentOf(row) }}
      aria-label={[name, ...facts].join(', ')}
      aria-level={level}
      aria-posinset={row.position}
      aria-setsize={row.siblings}
      aria-expanded={expanded}
      aria-selected={selected}
      title={`${name} (${agent.definition})\n${facts.join('\n')}`}
      onMouseDown={selectEarly}
      onClick={({ detail }) => (detail === 2 ? openInEditor(getState().selected) : selected || onSelect())}
      onPointerEnter={() => !selected && prefetch([id])}
    >
      <Twistie expanded={expanded} onFold={onFold} />
      <StatusIcon status={status} />
      <AgentName name={name} parent={agent.parent} />
      {expanded === false && <BranchCounts below={below} />}
      <span className={`agent-activity ellipsis ${TONES[status] ?? 'muted'}`}>{text}</span>
      {assurance && <Assurance check={agent.check} />}
      {progress.total > 0 && (
        <span className="count small muted">
          <Icon name="checklist" />
          {progress.done}/{progress.total}
        </span>
      )}
      {budget > 0 && (
        <span className="small muted">
          {spent}/{budget}
        </span>
      )}
      <Usage usage={subtreeUsage} />
      <span className="agent-stop">
        {isUnfinished(agent.status) && !agent.stopping && (
          <RowButton icon="stop-circle" label={`Stop ${name}`} onPress={() => command({ type: 'stop', agent: id })} />
        )}
      </span>
    </div>
  );
}

function Assurance({ check }: { check?: Check }) {
  if (check?.verdict !== 'passed') return <span className="says-so count small muted">says so</span>;
  return (
    <span className={`count small ${check.tampering ? 'warn' : ''}`}>
      <Icon name={check.tampering ? 'warning' : 'verified'} />
      {check.tampering ? 'changed its check' : 'checked'}
    </span>
  );
}

function BranchCounts({ below }: { below: Tally }) {
  return (
    <>
      <span className="badge">{below.all}</span>
      {below.needsMe > 0 && (
        <span className="count small warn">
          <Icon name="bell" />
          {below.needsMe}
        </span>
      )}
      {below.failed > 0 && (
        <span className="count small bad">
          <Icon name="error" />
          {below.failed}
        </span>
      )}
    </>
  );
}

function describeBranch({ all, working, needsMe, failed }: Tally): string {
  const parts = [
    working && `${working} working`,
    needsMe && `${needsMe} waiting for you`,
    failed && `${failed} failed`,
  ];
  return [`${plural(all, 'agent')} below`, ...parts].filter(Boolean).join(', ');
}
