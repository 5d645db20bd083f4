import type { Usage } from '../../protocol/usage';
import type { TokenCounts } from '../provider';

/** What a provider's stated charges show about the most that a request to one model can cost. */
export class StatedCharges {
  private isAnswered = false;
  /** Dollars a token. Each rate is an upper bound, since it puts a whole charge on input or on output. */
  private rates?: { input: number; output: number };
  /** The most that a charge has been above the list's price, as a factor. */
  private markup = 1;

  note(tokens: TokenCounts | undefined, listed: (tokens: TokenCounts) => Usage): void {
    this.isAnswered = true;
    if (!tokens?.cost) return;
    const { cost, input, cached, output } = tokens;
    const expected = listed({ ...tokens, cost: undefined }).cost;
    if (expected > 0) this.markup = Math.max(this.markup, cost / expected);
    this.rates = {
      input: Math.min(this.rates?.input ?? Infinity, cost / Math.max(1, input - cached)),
      output: Math.min(this.rates?.output ?? Infinity, cost / Math.max(1, output)),
    };
  }

  /** The most that a request can cost. For an unlisted model that is infinite, until the provider states a charge. */
  mostFor({ inputTokens, outputTokens, cost, unpricedTokens, isUpperBound }: Usage, statesCharges = false): number {
    const byList = cost * this.markup;
    if (unpricedTokens === 0 && !isUpperBound) return byList;
    if (!this.rates) return statesCharges && !this.isAnswered ? Infinity : byList;
    const byCharges = inputTokens * this.rates.input + outputTokens * this.rates.output;
    return isUpperBound ? Math.min(byList, byCharges) : byCharges;
  }
}
