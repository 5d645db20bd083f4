import { useEffect, useEffectEvent, useState, type KeyboardEvent } from 'react';
import type { Prompt } from '../../../src/protocol/prompts';
import { isUnfinished, type AgentState } from '../../../src/protocol/state';
import { treeKeys } from '../../common/tree-keys';
import { command } from '../actions';
import { focusOn } from '../focus';
import { ROW_HEIGHT, useRows } from '../parts/use-rows';
import { prefetch, usePreviews } from '../previews';
import { openInEditor, select, useStore } from '../store';
import { predecessorNames } from '../../../src/protocol/views/activity';
import { groupActions, GroupRow } from './group-row';
import type { Row } from './rows';
import { TreeRow } from './tree-row';

interface Props {
  rows: Row[];
  agents: ReadonlyMap<string, AgentState>;
  /** The members, by the id of their group's row. */
  groups: ReadonlyMap<string, AgentState[]>;
  asks: ReadonlyMap<string, Prompt['kind']>;
  paused: boolean;
  onFold: (ids: string[], folds: boolean) => void;
}

export function Tree({ rows, agents, groups, asks, paused, onFold }: Props) {
  const shown = useStore((state) => state.selected);
  // A group has no log, so the cursor rests on its row while the log stays that of the last agent.
  const [resting, setResting] = useState<{ row: string; shown: string }>();
  if (resting && (resting.shown !== shown || !groups.has(resting.row))) setResting(undefined);
  const selected = resting?.row ?? shown;
  const members = groups.get(selected);
  const moveTo = (row: string) => {
    setResting(groups.has(row) ? { row, shown } : undefined);
    select(row);
  };
  const index = rows.findIndex(({ agent }) => agent.id === selected);
  const [scroller, list] = useRows(rows.length, { pinned: index });
  const agentsAt = (indexes: number[]) =>
    indexes.flatMap((at) => rows[at]?.agent.id ?? []).filter((id) => agents.has(id));
  const page = Math.floor((list.scrollRect?.height ?? 0) / ROW_HEIGHT);
  // The rows in view, and those that Page Up, Page Down, Home and End would select.
  usePreviews(agentsAt([...list.getVirtualIndexes(), index - page, index + page, 0, rows.length - 1]));
  const showSelected = useEffectEvent(() => {
    if (index < 0) return;
    list.scrollToIndex(index);
    prefetch(agentsAt([index - 1, index + 1]));
  });
  useEffect(() => showSelected(), [selected]);

  const activate = () =>
    members ? onFold([selected], Boolean(rows[index]?.expanded)) : focusOn(asks.has(selected) ? 'card' : 'composer');
  const search = () => focusOn('tree-search');

  /** The keys that only this tree has, and those for when a filter hides the selected agent. */
  const ownAction = ({ key, ctrlKey, metaKey, altKey }: KeyboardEvent) => {
    if ((ctrlKey || metaKey) && key === 'Enter') return () => openInEditor(shown);
    if (ctrlKey || metaKey || altKey) return key === 'f' ? search : metaKey && key === 'Backspace' ? stop : undefined;
    const selectMatch = () => moveTo(rows.find(({ matches }) => matches)?.agent.id ?? selected);
    const actions: Record<string, (() => void) | undefined> = {
      Delete: stop,
      '/': search,
      r: members && groupActions(members).retry,
      ...(index < 0 && { ArrowDown: selectMatch, Enter: activate }),
    };
    return actions[key];
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const action = ownAction(event);
    if (action) {
      event.preventDefault();
      action();
    } else {
      const items = rows.map(({ agent: { id, parent }, expanded }) => ({ id, parent, expanded }));
      const setExpanded = (id: string, expanded: boolean) => onFold([id], !expanded);
      treeKeys(items, selected, { moveTo, setExpanded, activate }, page)(event);
    }
    if (event.isDefaultPrevented()) event.stopPropagation();
  };

  function stop() {
    if (members) return groupActions(members).stop?.();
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
      onKeyDown={onKeyDown}
    >
      <div className="rows" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const row = rows[index];
          if (!row) return null;
          const { id } = row.agent;
          const own = groups.get(id);
          const state = {
            after: predecessorNames(agents, row.agent),
            onSelect: () => moveTo(id),
            onFold: (folds: boolean) => onFold([id], folds),
            selected: id === selected,
          };
          if (own) return <GroupRow key={id} row={row} top={start} members={own} {...state} />;
          return <TreeRow key={id} row={row} top={start} asks={asks.get(id)} paused={paused} {...state} />;
        })}
      </div>
    </div>
  );
}
