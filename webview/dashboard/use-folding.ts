import { useState } from 'react';
import { ROOT } from '../../src/protocol/state';
import type { View } from './view';

/** A team larger than this starts with its leads folded. */
const SMALL_TEAM = 30;

/** Which branches of one tree are folded. The selected agent is never hidden: folding above it selects the branch. */
export function useFolding({ team, selected, select }: View, filtered = false) {
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  const aboveSelected = new Set(team.lineOf(selected).map((lane) => lane.parent));
  const foldedAtFirst = (id: string) => !filtered && id !== ROOT && team.lanes.size > SMALL_TEAM;
  return {
    isFolded: (id: string) => !aboveSelected.has(id) && (chosen.get(id) ?? foldedAtFirst(id)),
    setExpanded: (id: string, expanded: boolean) => {
      setChosen(new Map(chosen).set(id, !expanded));
      select(id);
    },
  };
}
