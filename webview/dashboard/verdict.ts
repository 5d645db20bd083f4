import { PHASES, type Phase, type RunOverview } from '../../src/protocol/dashboard/dashboard';
import type { Figures } from '../../src/protocol/dashboard/timeline-figures';
import { formatShare, formatSpan } from './words';

/** The least speed-up that counts. A smaller one is within the overhead of handing out tasks and reading reports. */
const CLEAR_GAIN = 1.2;
/** A wait that takes this share of the run is named before the work, since the user can do something about it. */
const NOTABLE_WAIT = 0.25;

const CAUSES: Record<Phase, { cause: string; remedy?: string }> = {
  model: { cause: 'Model calls' },
  tools: { cause: 'Tools and commands' },
  approval: { cause: 'Waiting for you', remedy: '“Always…” at a prompt cuts this.' },
  limited: { cause: 'Rate limits', remedy: 'More agents would not help.' },
  queued: { cause: 'Queues and retries' },
  paused: { cause: 'Pauses' },
  waiting: { cause: 'Handing over between agents' },
};

export function formatSpeedUp(speedUp: number): string {
  return `${speedUp.toFixed(speedUp < 9.95 ? 1 : 0)}×`;
}

/** Answers "was the swarm worth it?" as far as a journal can: in time. */
export function worthOf(run: RunOverview, { work, speedUp }: Figures, agents: number): string {
  const live = run.status === 'running' || run.status === 'paused';
  if (speedUp === undefined) return live ? 'No work has been done yet.' : 'No work was done.';
  if (agents === 1) return live ? 'One agent is working alone so far.' : 'One agent worked alone: there was no swarm.';
  const finding =
    speedUp < CLEAR_GAIN
      ? 'Little ran side by side: one agent would have been about as fast.'
      : `The team saved about ${formatSpan(work - run.busy)} over doing the same steps one by one.`;
  if (run.status === 'done') return finding;
  return `${finding} ${live ? 'The run is not over yet.' : 'The run did not finish.'}`;
}

/** Answers "what held it up?" from the critical path. */
export function delayOf({ elapsed }: RunOverview, { pathTimes }: Figures): string {
  const longest = PHASES.toSorted((one, other) => pathTimes[other] - pathTimes[one]);
  const isNotableWait = (phase: Phase) =>
    phase !== 'model' && phase !== 'tools' && pathTimes[phase] >= elapsed * NOTABLE_WAIT;
  const phase = longest.find(isNotableWait) ?? longest[0];
  if (!phase || elapsed === 0) return 'Nothing yet.';
  const { cause, remedy = '' } = CAUSES[phase];
  const time = pathTimes[phase];
  return `${cause} took ${formatSpan(time)}, ${formatShare(time, elapsed)} of the run. ${remedy}`.trim();
}
