import type { RunOverview } from '../../src/protocol/dashboard/dashboard';
import type { Figures } from '../../src/protocol/dashboard/timeline-figures';
import type { Team } from './team';

/** What each part of the overview draws from. One agent is selected in all of them at once. */
export interface View {
  run: RunOverview;
  team: Team;
  figures: Figures;
  /** The agents on the critical path. */
  critical: ReadonlySet<string>;
  selected?: string;
  select: (agent: string | undefined) => void;
}
