import { useCallback, useSyncExternalStore } from 'react';

const thisSecond = () => Math.floor(Date.now() / 1000) * 1000;

/** The time, to the second. While `ticking`, the component is drawn again as it changes. */
export function useNow(ticking: boolean): number {
  const subscribe = useCallback(
    (tick: () => void) => {
      const timer = ticking ? setInterval(tick, 250) : undefined;
      return () => clearInterval(timer);
    },
    [ticking],
  );
  return useSyncExternalStore(subscribe, thisSecond);
}
