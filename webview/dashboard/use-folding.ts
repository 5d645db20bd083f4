import { useState } from 'react';
import type { View } from './view';

/** Which branches of one tree are folded. The selected agent is never hidden: folding above it selects the branch. */
export function useFolding({ team, selected, select }: View, foldedAtFirst: (id: string) => boolean) {
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  const aboveSelected = new Set(team.lineOf(selected).map((lane) => lane.parent));
  return {
    isFolded: (id: string) => !aboveSelected.has(id) && (chosen.get(id) ?? foldedAtFirst(id)),
    setExpanded: (id: string, expanded: boolean) => {
      setChosen(new Map(chosen).set(id, !expanded));
      select(id);
    },
  };
}
