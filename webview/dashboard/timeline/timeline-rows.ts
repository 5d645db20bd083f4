import type { Lane } from '../../../src/protocol/dashboard/dashboard';
import { ROOT } from '../../../src/protocol/state';
import type { TreeItem } from '../../common/tree-keys';
import type { Team } from '../team';

export interface Row extends TreeItem {
  lane: Lane;
  level: number;
  position: number;
  siblings: number;
}

/** The visible rows, in tree order. With `wanted`, only those agents and the ones above them. */
export function rowsOf(team: Team, isFolded: (id: string) => boolean, wanted?: (lane: Lane) => boolean): Row[] {
  const matches = wanted && [...team.lanes.values()].filter(wanted);
  const kept = matches && new Set(matches.flatMap((lane) => team.lineOf(lane.id)));
  const isKept = (lane: Lane) => kept?.has(lane) ?? true;
  const rows: Row[] = [];
  const add = (lanes: Lane[], level: number) => {
    for (const [index, lane] of lanes.entries()) {
      const { id, parent } = lane;
      const children = team.childrenOf(id).filter(isKept);
      const expanded = children.length > 0 ? !isFolded(id) : undefined;
      rows.push({ id, parent, expanded, lane, level, position: index + 1, siblings: lanes.length });
      if (expanded) add(children, level + 1);
    }
  };
  add(team.lineOf(ROOT).filter(isKept), 1);
  return rows;
}

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const TICK_STEPS = [
  ...[10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];
const MOST_TICKS = 7;

/** Round times along the axis, from 0. */
export function ticksFor(elapsed: number): number[] {
  const least = elapsed / MOST_TICKS;
  const step = TICK_STEPS.find((candidate) => candidate >= least) ?? Math.ceil(least / (24 * HOUR)) * 24 * HOUR;
  return Array.from({ length: Math.max(1, Math.ceil(elapsed / step)) }, (_, index) => index * step);
}
