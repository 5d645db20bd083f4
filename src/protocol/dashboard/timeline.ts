import { RATE_LIMITED, type Activity, type RunEvent } from '../events';
import { emptyState, reduce } from '../reducer';
import { agentOf, isActive, ROOT } from '../state';
import { clip } from '../text';
import { addUsage, noUsage, type Usage } from '../usage';
import type { LaneUpdate, Mark, RunOverview } from './dashboard';
import { CriticalPath } from './timeline-path';

const LONGEST_TASK = 240;

interface Track {
  task: string;
  marks: Mark[];
  /** How many marks the reader has. */
  taken: number;
}

/** Folds a run's events into one bar per agent, the critical path and the usage of each model. */
export class Timeline {
  readonly state = emptyState();
  private readonly path = new CriticalPath(this.state);
  private readonly tracks = new Map<string, Track>();
  private readonly changed = new Set<string>();
  private readonly models = new Map<string, Usage>();
  /** How many agents are in each phase now. */
  private readonly counts = { model: 0, tools: 0, approval: 0, limited: 0, queued: 0, paused: 0, waiting: 0, ended: 0 };
  private readonly breaks: number[] = [];
  private clock = 0;
  private busy = 0;
  private paused = 0;
  private peak = 0;
  private lastAt = 0;
  /** From when an unfinished run is closed or reopened until it is continued. */
  private interrupted = false;

  apply(event: RunEvent): void {
    const wasTicking = this.isTicking();
    // The time since the last event is the time for which the run was closed.
    if (event.type === 'run.reopened') this.interrupted = wasTicking || this.interrupted;
    const passed = this.since(event.at);
    this.clock += passed;
    if (this.isBusy()) this.busy += passed;
    if (this.isHeld()) this.paused += passed;
    if (passed > 0) this.peak = Math.max(this.peak, this.atWork());
    this.lastAt = event.at;

    this.record(event);
    for (const { id } of reduce(this.state, event)) this.changed.add(id);
    this.path.apply(event, this.clock);
    const resumed = !wasTicking && this.isTicking() && this.clock > (this.breaks.at(-1) ?? 0);
    if (resumed) this.breaks.push(this.clock);
  }

  /** Give `now` while some process drives the run. Without it, an unfinished run is interrupted at its last event. */
  overview(now?: number): RunOverview {
    const { id, goal, startedAt } = this.state.summary;
    const passed = now === undefined ? 0 : this.since(now);
    const elapsed = this.clock + passed;
    return {
      id,
      goal,
      startedAt,
      status: this.status(now !== undefined),
      elapsed,
      busy: this.busy + (this.isBusy() ? passed : 0),
      paused: this.paused + (this.isHeld() ? passed : 0),
      peak: Math.max(this.peak, passed > 0 ? this.atWork() : 0),
      breaks: [...this.breaks],
      path: this.path.steps(elapsed),
      models: [...this.models].map(([model, usage]) => ({ model, usage })),
    };
  }

  /** The lanes that changed since the last call, or with `all`, every lane whole. */
  takeLanes(all: boolean): LaneUpdate[] {
    const ids = all ? [...this.tracks.keys()] : [...this.changed];
    this.changed.clear();
    return ids.map((id) => {
      const agent = agentOf(this.state, id);
      const { parent, name, definition, model, status, usage, subtreeUsage, filesChanged, checksFailed } = agent;
      const track = this.trackOf(id);
      const keptMarks = all ? 0 : track.taken;
      track.taken = track.marks.length;
      const bar = { task: track.task, keptMarks, marks: track.marks.slice(keptMarks) };
      return { id, parent, name, definition, model, status, usage, subtreeUsage, filesChanged, checksFailed, ...bar };
    });
  }

  /** Updates the lanes for an event. Call it before the event is folded into the state. */
  private record(event: RunEvent): void {
    switch (event.type) {
      case 'agent.created':
        this.tracks.set(event.agent, { task: clip(event.task.text, LONGEST_TASK), marks: [], taken: 0 });
        return this.enter(event.agent, event.after ? 'waiting' : this.unlessPaused('queued'));
      case 'agent.status':
        return this.enter(event.agent, event.status === 'waiting' ? 'waiting' : this.unlessPaused('queued'));
      case 'agent.ended':
        return this.enter(event.agent, 'ended');
      case 'agent.activity':
        return this.enter(event.agent, this.phaseFor(event.activity));
      case 'agent.spent':
        return this.spend(event.agent, event.usage);
      case 'agent.replied':
        // A call is checked and prepared before its activity is announced.
        if (event.message.calls.length > 0) this.enter(event.agent, this.unlessPaused('tools'));
        return this.spend(event.agent, event.usage);
      case 'tool.finished':
        if (this.state.summary.pause) this.enter(event.agent, 'paused');
        return;
      case 'prompt.closed': {
        const agent = this.state.prompts.get(event.prompt)?.agent;
        if (agent && this.phaseOf(agent) === 'approval') this.enter(agent, this.unlessPaused('tools'));
        return;
      }
      case 'run.closed':
        this.interrupted = true;
        return;
      case 'run.reopened':
        for (const { id, status } of this.state.agents.values()) if (status === 'working') this.enter(id, 'paused');
        return;
      case 'run.continued':
        this.interrupted = false;
        for (const id of this.tracks.keys()) if (this.phaseOf(id) === 'paused') this.enter(id, 'queued');
    }
  }

  private phaseFor(activity: Activity): Mark['phase'] {
    switch (activity.kind) {
      case 'model':
        return 'model';
      case 'tool':
        return 'tools';
      case 'user':
        return 'approval';
      case 'delayed':
        return this.unlessPaused(activity.reason === RATE_LIMITED ? 'limited' : 'queued');
    }
  }

  private unlessPaused(phase: Mark['phase']): Mark['phase'] {
    return this.state.summary.pause ? 'paused' : phase;
  }

  private enter(id: string, phase: Mark['phase']): void {
    const previous = this.phaseOf(id);
    if (previous === phase) return;
    if (previous) this.counts[previous]--;
    this.counts[phase]++;
    this.trackOf(id).marks.push({ at: this.clock, phase });
    this.changed.add(id);
  }

  private spend(id: string, usage: Usage): void {
    const { model } = agentOf(this.state, id);
    this.models.set(model, addUsage(this.models.get(model) ?? noUsage(), usage));
  }

  private status(driven: boolean): RunOverview['status'] {
    const { status } = agentOf(this.state, ROOT);
    if (!isActive(status)) return status;
    if (!driven || this.interrupted) return 'interrupted';
    return this.state.summary.pause ? 'paused' : 'running';
  }

  /** The time that the run's clock gains up to `at`. It never goes back, even if the computer's clock does. */
  private since(at: number): number {
    return this.isTicking() ? Math.max(0, at - this.lastAt) : 0;
  }

  private isTicking(): boolean {
    return !this.interrupted && this.counts.ended < this.tracks.size;
  }

  private atWork(): number {
    return this.counts.model + this.counts.tools;
  }

  private isBusy(): boolean {
    return this.atWork() + this.counts.limited + this.counts.queued > 0;
  }

  /** What is in flight goes on into a pause, and its time is still the run's. */
  private isHeld(): boolean {
    return this.state.summary.pause !== undefined && !this.isBusy();
  }

  private phaseOf(id: string): Mark['phase'] | undefined {
    return this.trackOf(id).marks.at(-1)?.phase;
  }

  private trackOf(id: string): Track {
    const track = this.tracks.get(id);
    if (!track) throw new Error(`There is no agent ${id} in this run.`);
    return track;
  }
}
