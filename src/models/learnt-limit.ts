/** Rounds of successes before one more request is tried. A failed try stalls everyone, so each makes the next rarer. */
const PATIENCE = { afterOneRefusal: 2, afterSeveral: 8, growth: 8, most: 64 };
/** Rounds for which one more request must be accepted before the provider counts as having eased. */
const TRIAL_ROUNDS = 2;

/** How many requests a provider takes at once, as far as its refusals show. */
export class LearntLimit {
  value = Infinity;
  private phase: 'growing' | 'holding' | 'trying' = 'growing';
  private patience = 0;
  private successes = 0;

  /** A request succeeded while every slot was taken. */
  held(): void {
    // One more for each success doubles the limit every round.
    if (this.phase === 'growing') return void this.value++;
    if (++this.successes < this.value * (this.phase === 'trying' ? TRIAL_ROUNDS : this.patience)) return;
    this.phase = this.phase === 'trying' ? 'growing' : 'trying';
    this.successes = 0;
    this.value++;
  }

  /** The first refusal of a wave. */
  refusedAt(inFlight: number): void {
    const longer = Math.min(PATIENCE.most, this.patience * PATIENCE.growth);
    this.patience = this.phase === 'trying' ? longer : PATIENCE.afterOneRefusal;
    this.phase = 'holding';
    this.successes = 0;
    this.value = Math.min(this.value, inFlight);
    this.narrow();
  }

  refusedAgain(): void {
    this.patience = Math.max(this.patience, PATIENCE.afterSeveral);
    this.narrow();
  }

  /** Each refusal takes one off the number that was in flight, which leaves the number that was accepted. */
  private narrow(): void {
    // When none was accepted, the limit is on a span of time, and says nothing of how many may go after it.
    if (this.value === 1) this.phase = 'growing';
    else this.value--;
  }
}
