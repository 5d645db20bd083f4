/** Whether a name is a tier. Other tools' agent files name tiers by Anthropic's and Google's model families. */
export function isTier(name: string): boolean {
  return /^(default|fast|strong|sonnet|haiku|opus|flash|pro)$/i.test(name);
}

/** The setting for a tier, or for the tier that a model's name suggests. None means the run's model. */
export function tierOf(name: string): 'fast_model' | 'strong_model' | undefined {
  if (/\b(fast$|haiku|flash|mini|nano|lite|luna|small)\b/i.test(name) && !/opus/i.test(name)) return 'fast_model';
  return /\b(strong|opus|fable|astra|pro|large)\b/i.test(name) ? 'strong_model' : undefined;
}
