import { describeProgress, progressOfGroup } from '../../../src/protocol/groups/group';
import { fellShort, isUnfinished, type AgentState } from '../../../src/protocol/state';
import { formatCost, formatTokens, totalTokens } from '../../../src/protocol/usage';
import { statusOfGroup } from '../../../src/protocol/views/activity';
import { Icon } from '../../common/icon';
import { StatusIcon } from '../../common/status-icon';
import { command } from '../actions';
import { useIsPending } from '../store';
import { indentOf, RowButton, Twistie, Usage } from './row-parts';
import type { Row } from './rows';
import { stops } from './use-description';
import './group-row.css';

interface Props {
  row: Row;
  members: AgentState[];
  top: number;
  selected: boolean;
  /** The names of the siblings that it starts after. */
  after?: string;
  onSelect: () => void;
  onFold: (folds: boolean) => void;
}

/** What the user can do to a group now. */
export function groupActions(members: AgentState[]) {
  const agent = members[0]?.id ?? '';
  const canStop = members.some(({ status, stopping }) => isUnfinished(status) && !stopping);
  return {
    stop: canStop ? () => command({ type: 'stopGroup', agent }) : undefined,
    retry: members.some(fellShort) ? () => command({ type: 'retryGroup', agent }) : undefined,
  };
}

export function GroupRow({ row, members, top, selected, after, onSelect, onFold }: Props) {
  const { id, name, subtreeUsage } = row.agent;
  const { needsMe } = row.below;
  const progress = progressOfGroup(members);
  const { total, done, checked, active } = progress;
  const short = total - done - active;
  const tampered = members.filter(({ check }) => check?.tampering).length;
  const { stop, retry } = groupActions(members);
  const isAsked = useIsPending(
    ({ method, params }) => method === 'command' && members.every((one) => stops(params, one)),
  );
  const isStopping = active > 0 && (isAsked || !stop);
  const status = needsMe > 0 ? 'attention' : after ? 'waiting' : statusOfGroup(progress, tampered);
  const facts = [
    `a group of ${members.length} agents`,
    isStopping && 'stopping',
    after && `starts after ${after}`,
    describeProgress(progress),
    done > 0 && `${checked} checked, ${done - checked} say so`,
    tampered > 0 && `${tampered} changed their check`,
    needsMe > 0 && `${needsMe} waiting for you`,
    `${formatTokens(totalTokens(subtreeUsage))} tokens`,
    formatCost(subtreeUsage),
  ].filter(Boolean);

  return (
    <div
      id={`agent-${id}`}
      role="treeitem"
      className={`row tree-row ${row.matches ? '' : 'muted'}`}
      style={{ top, paddingLeft: indentOf(row) }}
      aria-label={[name, ...facts].join(', ')}
      aria-level={row.level}
      aria-posinset={row.position}
      aria-setsize={row.siblings}
      aria-expanded={row.expanded}
      aria-selected={selected}
      title={[name, ...facts].join('\n')}
      onClick={() => (onSelect(), onFold(Boolean(row.expanded)))}
    >
      <Twistie expanded={row.expanded} onFold={onFold} />
      <StatusIcon status={isStopping ? 'delayed' : status} />
      <span className="name ellipsis">{name}</span>
      <span className="group-bar">
        <span className="group-done" style={{ flexGrow: done }} />
        <span className="group-short" style={{ flexGrow: short }} />
        <span style={{ flexGrow: active }} />
      </span>
      <span className="count small muted">
        {checked === total && tampered === 0 && <Icon name="verified" />}
        {done}/{total}
      </span>
      {short > 0 && (
        <span className="count small bad">
          <Icon name="error" />
          {short}
        </span>
      )}
      {retry && <RowButton icon="refresh" label={`Retry the failed items of ${name}`} onPress={retry} />}
      <Usage usage={subtreeUsage} />
      <span className="agent-stop">
        {stop && !isStopping && <RowButton icon="stop-circle" label={`Stop ${name}`} onPress={stop} />}
      </span>
    </div>
  );
}
