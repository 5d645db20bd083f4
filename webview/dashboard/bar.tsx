import type { Mark, PathStep, Phase } from '../../src/protocol/dashboard/dashboard';
import { coarsen, spansOf, type Times } from '../../src/protocol/dashboard/timeline-spans';
import { formatSpan, PHASE_WORDS } from './words';
import './bar.css';

/** The smallest share of a bar that is drawn apart: about two pixels of a wide tab. */
const FINEST_SHARE = 1 / 500;

export function Swatch({ phase }: { phase: Phase }) {
  return <span className={`swatch phase ${phase}`} aria-hidden />;
}

/** Marks an agent that is on the critical path. */
export function CriticalMark() {
  return <span className="critical-mark" title="On the critical path" aria-hidden />;
}

export function placed(start: number, end: number, elapsed: number) {
  const percent = (time: number) => `${(100 * time) / Math.max(1, elapsed)}%`;
  return { left: percent(start), width: percent(end - start) };
}

/** An agent's phases, with a frame around each part of the critical path. Its row says the same in words. */
export function Bar({ marks, steps, elapsed }: { marks: Mark[]; steps: PathStep[]; elapsed: number }) {
  const grain = elapsed * FINEST_SHARE;
  const spans = coarsen(spansOf(marks, 0, elapsed), grain);
  return (
    <span className="bar" aria-hidden>
      {spans.map(({ phase, start, end }, index) => (
        <span
          key={index}
          className={`phase ${phase}`}
          style={placed(start, end, elapsed)}
          title={`${PHASE_WORDS[phase].label}: ${formatSpan(end - start)}, from ${formatSpan(start)}`}
        />
      ))}
      {joined(steps, grain).map(({ start, end }, index) => (
        <span key={index} className="critical" style={placed(start, end, elapsed)} />
      ))}
    </span>
  );
}

/** Steps too close to tell apart share one frame. */
function joined(steps: PathStep[], grain: number): PathStep[] {
  const frames: PathStep[] = [];
  for (const step of steps) {
    const last = frames.at(-1);
    if (last && step.start - last.end < grain) last.end = step.end;
    else frames.push({ ...step });
  }
  return frames;
}

/** The phases that took any time, each in words. */
export function describeTimes(times: Times): { phase: Phase; words: string }[] {
  return (Object.entries(times) as [Phase, number][])
    .filter(([, time]) => time > 0)
    .map(([phase, time]) => ({ phase, words: `${PHASE_WORDS[phase].label} ${formatSpan(time)}` }));
}
