import { useEffect, useEffectEvent, type KeyboardEvent } from 'react';
import type { Prompt } from '../../../src/protocol/prompts';
import { isUnfinished, type AgentState } from '../../../src/protocol/state';
import { command } from '../actions';
import { focusOn } from '../focus';
import { ROW_HEIGHT, useRows } from '../parts/use-rows';
import { select, useStore } from '../store';
import { predecessorNames } from './activity';
import type { Row } from './rows';
import { TreeRow } from './tree-row';

interface Props {
  rows: Row[];
  agents: ReadonlyMap<string, AgentState>;
  asks: ReadonlyMap<string, Prompt['kind']>;
  paused: boolean;
  onFold: (ids: string[], folds: boolean) => void;
}

export function Tree({ rows, agents, asks, paused, onFold }: Props) {
  const selected = useStore((state) => state.selected);
  const index = rows.findIndex(({ agent }) => agent.id === selected);
  const [scroller, list] = useRows(rows.length, { pinned: index });
  const showSelected = useEffectEvent(() => index >= 0 && list.scrollToIndex(index));
  useEffect(() => void showSelected(), [selected]);

  const moveTo = (to: number) => {
    const row = rows[Math.max(0, Math.min(rows.length - 1, to))];
    if (row) select(row.agent.id);
  };

  const actionFor = ({ key, ctrlKey, metaKey, altKey, currentTarget }: KeyboardEvent) => {
    if (ctrlKey || metaKey || altKey) {
      if (key === 'f') return () => focusOn('tree-search');
      return metaKey && key === 'Backspace' ? stop : undefined;
    }
    const row = rows[index];
    const page = Math.floor(currentTarget.clientHeight / ROW_HEIGHT);
    const actions: Record<string, () => void> = {
      ArrowDown: () => moveTo(row ? index + 1 : rows.findIndex(({ matches }) => matches)),
      ArrowUp: () => moveTo(index - 1),
      PageDown: () => moveTo(index + page),
      PageUp: () => moveTo(index - page),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length),
      ArrowRight: () => (row?.expanded ? moveTo(index + 1) : onFold([selected], false)),
      ArrowLeft: () => (row?.expanded ? onFold([selected], true) : select(row?.agent.parent ?? selected)),
      ' ': () => onFold([selected], row?.expanded ?? false),
      Enter: () => focusOn(asks.has(selected) ? 'card' : 'composer'),
      Delete: stop,
      '/': () => focusOn('tree-search'),
    };
    return actions[key];
  };

  function stop() {
    const agent = rows[index]?.agent;
    if (agent && isUnfinished(agent.status)) command({ type: 'stop', agent: agent.id });
  }

  return (
    <div
      ref={scroller}
      id="tree"
      role="tree"
      aria-label="Agents"
      aria-activedescendant={index >= 0 ? `agent-${selected}` : undefined}
      tabIndex={0}
      onKeyDown={(event) => {
        const action = actionFor(event);
        if (!action) return;
        event.preventDefault();
        event.stopPropagation();
        action();
      }}
    >
      <div className="rows" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const row = rows[index];
          if (!row) return null;
          const { id } = row.agent;
          const state = {
            asks: asks.get(id),
            after: predecessorNames(agents, row.agent),
            paused,
            selected: id === selected,
          };
          return <TreeRow key={id} row={row} top={start} onFold={(folds) => onFold([id], folds)} {...state} />;
        })}
      </div>
    </div>
  );
}
