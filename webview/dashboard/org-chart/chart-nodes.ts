import type { Lane } from '../../../src/protocol/dashboard/dashboard';
import type { TreeItem } from '../../common/tree-keys';
import type { Team } from '../team';

const MOST_COLUMNS = 5;

/** A card of the org chart: an agent, or without `lane`, the siblings that are left out. */
export interface ChartNode extends TreeItem {
  lane?: Lane;
  level: number;
  /** How many agents without a card this card stands for. */
  hidden: number;
  children: ChartNode[];
}

export interface Folding {
  isFolded: (lane: Lane) => boolean;
  /** How many of an agent's children get a card. */
  roomBelow: (lane: Lane) => number;
  /** Where there is not room for all children, those of the highest rank get a card. */
  rank: (lane: Lane) => number;
}

export function chartOf(team: Team, lane: Lane, folding: Folding, level = 1): ChartNode {
  const { id, parent } = lane;
  const all = team.childrenOf(id);
  const expanded = all.length > 0 ? !folding.isFolded(lane) : undefined;
  if (!expanded) return { id, parent, expanded, lane, level, hidden: team.sizeBelow(id), children: [] };

  const room = folding.roomBelow(lane);
  // A card that says "1 more" would take the room of the one that it hides.
  const ranked = all.length > room + 1 ? all.toSorted((a, b) => folding.rank(b) - folding.rank(a)).slice(0, room) : all;
  const shown = new Set(ranked);
  const children = all.filter((child) => shown.has(child)).map((child) => chartOf(team, child, folding, level + 1));
  const hidden = all.length - shown.size;
  if (hidden > 0) children.push({ id: `${id}-more`, parent: id, level: level + 1, hidden, children: [] });
  return { id, parent, expanded, lane, level, hidden: 0, children };
}

/** The root's children stand side by side. When they are many, those with no cards below them are stacked. */
export function columnsOf(children: ChartNode[]): ChartNode[][] {
  if (children.length <= MOST_COLUMNS) return children.map((child) => [child]);
  const height = Math.ceil(children.length / (MOST_COLUMNS - 1));
  const columns: ChartNode[][] = [];
  for (const child of children) {
    const last = columns.at(-1);
    if (last && last.length < height && isLeaf(child) && last.every(isLeaf)) last.push(child);
    else columns.push([child]);
  }
  return columns;
}

export function inOrder(node: ChartNode): ChartNode[] {
  return [node, ...node.children.flatMap(inOrder)];
}

function isLeaf(node: ChartNode): boolean {
  return node.children.length === 0;
}
