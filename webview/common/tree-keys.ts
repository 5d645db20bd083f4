import type { KeyboardEvent } from 'react';

const PAGE = 12;

/** One visible item of a tree. `expanded` is absent on a leaf. */
export interface TreeItem {
  id: string;
  parent?: string;
  expanded?: boolean;
}

export interface TreeActions {
  moveTo: (id: string) => void;
  setExpanded?: (id: string, expanded: boolean) => void;
  activate: (id: string) => void;
}

/** The keys of VS Code's own trees, over the visible items in order. `page` is how many Page Down moves by. */
export function treeKeys(items: readonly TreeItem[], current: string | undefined, actions: TreeActions, page = PAGE) {
  return (event: KeyboardEvent) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const index = items.findIndex((item) => item.id === current);
    const item = items[index];
    const moveTo = (place: number) => {
      const target = items[Math.max(0, Math.min(items.length - 1, place))];
      if (target) actions.moveTo(target.id);
    };
    const handlers: Record<string, () => unknown> = {
      ArrowDown: () => moveTo(index + 1),
      ArrowUp: () => moveTo(index - 1),
      PageDown: () => moveTo(index + page),
      PageUp: () => moveTo(index - page),
      Home: () => moveTo(0),
      End: () => moveTo(items.length),
      ArrowRight: () =>
        item?.expanded === false ? actions.setExpanded?.(item.id, true) : item?.expanded && moveTo(index + 1),
      ArrowLeft: () =>
        item?.expanded ? actions.setExpanded?.(item.id, false) : item?.parent && actions.moveTo(item.parent),
      ' ': () => item?.expanded !== undefined && actions.setExpanded?.(item.id, !item.expanded),
      Enter: () => item && actions.activate(item.id),
    };
    const handler = handlers[event.key];
    if (!handler) return;
    event.preventDefault();
    handler();
  };
}
