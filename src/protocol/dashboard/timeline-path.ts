import type { RunEvent } from '../events';
import { lineageOf, type RunState } from '../state';
import type { PathStep } from './dashboard';

/** An agent's unbroken work, from when it was created or woken. `cause` is the work that created or woke it. */
interface Stretch {
  agent: string;
  start: number;
  cause?: Stretch;
}

/** Follows who set whom to work. The chain of causes behind the last work is what the run's length depended on. */
export class CriticalPath {
  /** The work in progress, by agent, oldest first. */
  private readonly working = new Map<string, Stretch>();
  /** For each agent, the work behind the latest news that could wake it. */
  private readonly news = new Map<string, Stretch | undefined>();
  private lastFinished?: Stretch;

  constructor(private readonly state: RunState) {}

  apply(event: RunEvent, clock: number): void {
    switch (event.type) {
      case 'agent.created':
        return event.after ? undefined : this.begin(event.agent, clock, this.behind(event.task.from));
      case 'mail.sent':
        // A sibling's report, which sets off the agent that came after it.
        if (event.mail.kind === 'result') this.news.set(event.agent, this.lastFinished);
        // The engine's own mail only passes on what an agent's end has already told.
        else if (event.mail.from !== 'swarm') this.news.set(event.agent, this.behind(event.mail.from));
        return;
      case 'agent.status':
        if (event.status === 'working') this.begin(event.agent, clock, this.news.get(event.agent) ?? this.head());
        else this.finish(event.agent);
        return;
      case 'agent.ended': {
        const stretch = this.finish(event.agent);
        const told = lineageOf(this.state, event.agent);
        if (stretch) for (const { id } of told) this.news.set(id, stretch);
      }
    }
  }

  /** Covers the time from the start to `clock`, without gap or overlap. */
  steps(clock: number): PathStep[] {
    const steps: PathStep[] = [];
    let end = clock;
    for (let stretch = this.head(); stretch; stretch = stretch.cause) {
      const start = stretch.cause ? stretch.start : 0;
      steps.push({ agent: stretch.agent, start, end });
      end = start;
    }
    return steps.reverse();
  }

  /** The end of the critical path. In a live run, the best guess is the agent that has worked longest. */
  private head(): Stretch | undefined {
    const [longest] = this.working.values();
    return longest ?? this.lastFinished;
  }

  /** The work that caused a sender's mail. For the user's mail, that is the end of the path so far. */
  private behind(sender: string): Stretch | undefined {
    return this.working.get(sender) ?? this.head();
  }

  private begin(agent: string, start: number, cause: Stretch | undefined): void {
    this.working.set(agent, { agent, start, cause });
    this.news.delete(agent);
  }

  private finish(agent: string): Stretch | undefined {
    const stretch = this.working.get(agent);
    this.working.delete(agent);
    this.lastFinished = stretch ?? this.lastFinished;
    return stretch;
  }
}
