/** The usual length of a token in prose and code. */
const CHARACTERS_PER_TOKEN = 4;
/** Caps and context windows count a third more tokens than expected, so that they are met early rather than late. */
const CAP_MARGIN = 4 / 3;

/** The bytes of text that caps and context windows count as one token. */
export const BYTES_PER_TOKEN = CHARACTERS_PER_TOKEN / CAP_MARGIN;

/** The expected tokens in text of this length, for when the provider gives no count. */
export function estimateTokens(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}

/** The estimate for caps and context windows. It goes by bytes, since text outside ASCII takes more tokens. */
export function tokensWithMargin(text: string): number {
  return estimateTokens(Buffer.byteLength(text) * CAP_MARGIN);
}
