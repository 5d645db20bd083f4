import { statedBudget } from '../../../src/protocol/stated-budget';
import type { Setup } from '../../../src/protocol/views/sidebar';
import { command } from '../actions';
import { update, useStore } from '../store';

export type Settings = ReturnType<typeof useSettings>;

/** The shown run's settings, or else those that the next run will start with. */
export function useSettings(setup: Setup) {
  const summary = useStore((state) => state.run?.summary);
  const choices = useStore((state) => state.choices);
  const solo = useStore((state) => state.solo);
  const stated = useStore((state) => statedBudget(state.draft));
  const next = { ...setup.defaults, ...choices };
  const { mode, caps, model } = summary ?? { ...next, model: setup.model };
  const change = (changed: Partial<Setup['defaults']>) =>
    summary
      ? command({ type: 'configure', mode: changed.mode, caps: changed.caps })
      : update({ choices: { ...choices, ...changed } });
  return {
    live: summary !== undefined,
    solo,
    budget: stated ?? next.budget,
    isStated: stated !== undefined,
    mode,
    caps,
    model,
    change,
  };
}
