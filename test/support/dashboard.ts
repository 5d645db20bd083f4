import { mergeLanes } from '../../src/protocol/dashboard/dashboard';
import { Timeline } from '../../src/protocol/dashboard/timeline';
import { figuresOf } from '../../src/protocol/dashboard/timeline-figures';
import { spansOf, timesOf } from '../../src/protocol/dashboard/timeline-spans';
import type { RunEvent } from '../../src/protocol/events';

/** What the dashboard shows for these events. */
export function view(events: RunEvent[], now?: number) {
  const timeline = new Timeline();
  for (const event of events) timeline.apply(event);
  const run = timeline.overview(now);
  const lanes = mergeLanes(new Map(), timeline.takeLanes(true));
  const nameOf = (id: string) => (id === 'a0' ? 'root' : lanes.get(id).name);
  const lane = (name: string) => [...lanes.values()].find(({ id }) => nameOf(id) === name);
  return {
    run,
    lanes,
    lane,
    nameOf,
    figures: figuresOf(run, lanes),
    path: run.path.map((step) => nameOf(step.agent)),
    times: (name: string) => timesOf(spansOf(lane(name).marks, 0, run.elapsed)),
  };
}

/** A real run's events, a millisecond apart but for the waits that a test puts before some. No figure then depends on speed. */
export function retimed(events: RunEvent[], waitBefore: (event: RunEvent) => number | false = () => 0): RunEvent[] {
  let at = 0;
  return events.map((event) => ({ ...event, at: (at += waitBefore(event) || 1) }));
}
