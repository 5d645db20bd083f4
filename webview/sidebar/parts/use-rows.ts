import { defaultRangeExtractor, useVirtualizer, type Range } from '@tanstack/react-virtual';
import { useCallback, useRef } from 'react';

export const ROW_HEIGHT = 22;

interface Options {
  /** Drawn even when out of view, as the target of `aria-activedescendant` must be. */
  pinned?: number;
  initialOffset?: number;
}

/** Draws only the rows that are in view. A row is `ROW_HEIGHT` tall unless it is measured. */
export function useRows(count: number, { pinned = -1, initialOffset }: Options = {}) {
  const scroller = useRef<HTMLDivElement>(null);
  const rangeExtractor = useCallback(
    (range: Range) => {
      const indexes = defaultRangeExtractor(range);
      return pinned < 0 || indexes.includes(pinned) ? indexes : [...indexes, pinned].sort((a, b) => a - b);
    },
    [pinned],
  );
  // oxlint-disable-next-line react/incompatible-library -- The React Compiler is not in use.
  const list = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 4,
    rangeExtractor,
    initialOffset,
    useFlushSync: false,
  });
  return [scroller, list] as const;
}
