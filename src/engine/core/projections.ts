import type { RunEvent } from '../../protocol/events';
import { Logs, type LogChange } from '../../protocol/log';
import { emptyState, reduce } from '../../protocol/reducer';
import type { AgentState } from '../../protocol/state';
import { EngineState } from './engine-state';

/** The agents and log entries that one event changed. */
export interface Changes {
  agents: AgentState[];
  log: LogChange[];
}

/** The three folds over a run's events: the tree, the engine's own state, and the conversations as people read them. */
export class Projections {
  readonly state = emptyState();
  readonly engineState = new EngineState();
  readonly logs = new Logs();

  apply(event: RunEvent): Changes {
    const agents = reduce(this.state, event);
    this.engineState.apply(event, this.state);
    return { agents, log: this.logs.apply(event, (id) => this.state.agents.get(id)?.parent) };
  }
}
