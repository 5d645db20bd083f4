/** From a character up to, but without, another. They count from 0, and each line's ending as one. */
export type Span = [number, number];

/** What a read showed of a text that it did not show whole. */
export interface ShownPart {
  spans: Span[];
  /** Of the whole text. */
  length: number;
}
