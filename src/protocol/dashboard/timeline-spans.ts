import { PHASES, type Mark, type Phase } from './dashboard';

export interface Span {
  phase: Phase;
  start: number;
  end: number;
}

export type Times = Record<Phase, number>;

export function noTimes(): Times {
  return { model: 0, tools: 0, approval: 0, limited: 0, queued: 0, paused: 0, waiting: 0 };
}

/** What an agent did between two times. The time for which it had ended is a gap. */
export function spansOf(marks: readonly Mark[], from: number, to: number): Span[] {
  const spans: Span[] = [];
  for (const [index, { at, phase }] of marks.entries()) {
    if (at >= to) break;
    const start = Math.max(at, from);
    const end = Math.min(marks[index + 1]?.at ?? to, to);
    if (phase !== 'ended' && end > start) spans.push({ phase, start, end });
  }
  return spans;
}

export function timesOf(spans: readonly Span[]): Times {
  const times = noTimes();
  for (const { phase, start, end } of spans) times[phase] += end - start;
  return times;
}

/**
 * Bounds what a bar has to draw. Neighbours too short to see are gathered until they fill `grain`, and take the phase
 * that is most owed room, so that over the bar each phase keeps its share.
 */
export function coarsen(spans: readonly Span[], grain: number): Span[] {
  const drawn: Span[] = [];
  const owed = noTimes();
  const draw = (span: Span) => {
    const last = drawn.at(-1);
    if (last?.phase === span.phase && last.end === span.start) last.end = span.end;
    else drawn.push({ ...span });
  };

  let gathering: number | undefined;
  for (const [index, span] of spans.entries()) {
    if (span.end - span.start >= grain) {
      draw(span);
      continue;
    }
    const start = (gathering ??= span.start);
    owed[span.phase] += span.end - span.start;
    const next = spans[index + 1];
    if (span.end - start < grain && next?.start === span.end && next.end - next.start < grain) continue;
    const phase = PHASES.reduce((most, other) => (owed[other] > owed[most] ? other : most), span.phase);
    owed[phase] -= span.end - start;
    draw({ phase, start, end: span.end });
    gathering = undefined;
  }
  return drawn;
}
