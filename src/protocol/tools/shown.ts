/** A range of characters, from 0 and without its end. A line ending counts as one character. */
export type Span = [number, number];

/** What a read showed of a text that it did not show whole. */
export interface ShownPart {
  spans: Span[];
  /** The length of the whole text. */
  length: number;
}
