import type { ModelError } from '../errors';
import type { Listing } from '../provider';

/** The output limit for an unknown model, and the lowest that a cap imposes. */
export const USUAL_OUTPUT_TOKENS = 16_384;
const MOST_OUTPUT_TOKENS = 128_000;
const LEAST_OUTPUT_TOKENS = 1024;

/** Output limits for providers that list none. Where one is too high, the refusal corrects it. */
const LIMIT_BY_FAMILY: [name: RegExp, tokens: number][] = [
  [/claude-(opus|sonnet)-4[.-][6-9]\b|claude-[a-z]+-([5-9]|\d\d)\b/, 128_000],
  [/claude-[a-z]+-4/, 64_000],
  [/gpt-[5-9](?!.*chat)/, 128_000],
  [/(^|\/)o[1-9]\b/, 100_000],
  [/gpt-4\.1/, 32_768],
  [/gemini-(2\.5|[3-9]|.*latest)/, 65_536],
  [/deepseek-(v[4-9]|reasoner|flash|pro)/, 64_000],
];

const NAMES_LIMIT = /max_?(completion_?|output_?|new_?)?tokens|in the (completion|output)\b|output tokens/i;
const STATED_LIMIT =
  /(?:> |at most |less than or equal to |<= ?|can only afford |(?:range|between)\D{1,24}\d\D{1,20}|maximum(?: allowed)?(?: value)?(?: is| of)? )`?(\d{3,})( \(exclusive)?/i;

/** The most that one model may write in a reply. */
export class OutputLimit {
  private refusedAbove = MOST_OUTPUT_TOKENS;
  private readonly familyLimit?: number;

  constructor(model: string) {
    this.familyLimit = LIMIT_BY_FAMILY.find(([name]) => name.test(model.toLowerCase()))?.[1];
  }

  /** The output limit: at most a quarter of the context window, which the history has to share. */
  tokens(listing: Listing | undefined, contextWindow = Infinity): number {
    // A server that lists a window and no limit has only the window.
    const own = listing?.maxOutputTokens ?? this.familyLimit ?? listing?.contextWindow ?? USUAL_OUTPUT_TOKENS;
    return Math.min(own, this.refusedAbove, Math.max(LEAST_OUTPUT_TOKENS, Math.floor(contextWindow / 4)));
  }

  /** Learns from a refusal. Returns true if it is about the output limit that was sent. */
  learn({ kind, message, details }: ModelError, sent: number): boolean {
    // Groq and OpenAI count the limit against a minute's allowance.
    const exceedsAllowance =
      kind === 'overflow' && /tokens per min/i.test(message) && (details.status === 413 || sent > USUAL_OUTPUT_TOKENS);
    if (!exceedsAllowance && !NAMES_LIMIT.test(message)) return false;
    const [, number, exclusive] = STATED_LIMIT.exec(message) ?? [];
    const stated = Number(number) - (exclusive ? 1 : 0);
    // OpenRouter wants credit for the whole limit.
    if (kind === 'credit')
      this.lower(stated >= USUAL_OUTPUT_TOKENS / 4 ? Math.min(stated, USUAL_OUTPUT_TOKENS) : Infinity);
    else if (kind === 'request' && stated < sent) this.lower(stated);
    else if (kind === 'request' || exceedsAllowance || (sent > USUAL_OUTPUT_TOKENS && !details.contextWindow))
      this.lower(Math.max(LEAST_OUTPUT_TOKENS, Math.floor(sent / 2)));
    return true;
  }

  private lower(tokens: number): void {
    this.refusedAbove = Math.min(this.refusedAbove, tokens);
  }
}
