/**
 * Rounds of successes before a higher limit is probed. A failed probe stalls everyone, so each makes the next rarer.
 */
const ROUNDS_BEFORE_PROBE = { afterOneRefusal: 2, afterSeveral: 8, growth: 8, most: 64 };
/** Rounds for which a probe must succeed before the limit grows freely again. */
const PROBE_ROUNDS = 2;

/** A provider's concurrency limit, as learnt from its rate-limit refusals. */
export class LearntLimit {
  value = Infinity;
  private phase: 'growing' | 'holding' | 'probing' = 'growing';
  private roundsBeforeProbe = 0;
  private successes = 0;

  /** A request succeeded while every slot was taken. */
  succeededAtLimit(): void {
    // One more for each success doubles the limit every round.
    if (this.phase === 'growing') return void this.value++;
    if (++this.successes < this.value * (this.phase === 'probing' ? PROBE_ROUNDS : this.roundsBeforeProbe)) return;
    this.phase = this.phase === 'probing' ? 'growing' : 'probing';
    this.successes = 0;
    this.value++;
  }

  /** Records the first refusal of a wave: the requests that were in flight together. */
  refusedAt(inFlight: number): void {
    const longer = Math.min(ROUNDS_BEFORE_PROBE.most, this.roundsBeforeProbe * ROUNDS_BEFORE_PROBE.growth);
    this.roundsBeforeProbe = this.phase === 'probing' ? longer : ROUNDS_BEFORE_PROBE.afterOneRefusal;
    this.phase = 'holding';
    this.successes = 0;
    this.value = Math.min(this.value, inFlight);
    this.narrow();
  }

  refusedAgain(): void {
    this.roundsBeforeProbe = Math.max(this.roundsBeforeProbe, ROUNDS_BEFORE_PROBE.afterSeveral);
    this.narrow();
  }

  /** Lowers the limit by one. After a whole wave, that leaves the number of requests that were accepted. */
  private narrow(): void {
    // When none was accepted, the limit is on a span of time, and says nothing of how many may go after it.
    if (this.value === 1) this.phase = 'growing';
    else this.value--;
  }
}
