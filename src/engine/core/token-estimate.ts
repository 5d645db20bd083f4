import { BYTES_PER_TOKEN, tokensWithMargin as textTokens } from '../../models/token-estimate';
import type { Message } from '../../protocol/conversation';
import type { Profile } from '../../protocol/events';

export { BYTES_PER_TOKEN, textTokens };

const TOKENS_PER_IMAGE = 1600;

const fixedTokens = new WeakMap<Profile, number>();

export function messageTokens(message: Message): number {
  const more =
    message.role === 'assistant'
      ? message.calls.reduce((sum, call) => sum + textTokens(call.name + call.arguments), 0)
      : (message.images?.length ?? 0) * TOKENS_PER_IMAGE;
  return textTokens(message.text) + more;
}

export function profileTokens(profile: Profile): number {
  const tokens = fixedTokens.get(profile) ?? textTokens(profile.system + JSON.stringify(profile.tools));
  fixedTokens.set(profile, tokens);
  return tokens;
}

interface Context {
  history: readonly Message[];
  measured?: { tokens: number; messages: number };
  profile: Profile;
}

/** The size of the agent's next request: the provider's last count, and an estimate for what came since. */
export function contextTokens({ history, measured, profile }: Context): number {
  const known = measured?.tokens ? measured : { tokens: profileTokens(profile), messages: 0 };
  return history.slice(known.messages).reduce((sum, message) => sum + messageTokens(message), known.tokens);
}
