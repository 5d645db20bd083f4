import { useCallback, useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';

const NEAR_END = 4;

const isAtEnd = (element: HTMLElement) => element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END;

/** Keeps a growing list scrolled to its end, until the user scrolls up. */
export function useFollowing(scroller: RefObject<HTMLElement | null>) {
  const [following, setFollowing] = useState(true);
  // Also in a ref: a batch that is drawn between a scroll and its own render must not pull the list back.
  const latest = useRef({ following, top: 0 });
  const follow = useCallback((value: boolean) => setFollowing((latest.current.following = value)), []);

  const keepUp = () => {
    const element = scroller.current;
    if (!element) return;
    if (latest.current.following) element.scrollTo({ top: element.scrollHeight });
    else if (isAtEnd(element)) follow(true);
    if (latest.current.following) latest.current.top = element.scrollTop;
  };
  useLayoutEffect(keepUp);
  useEffect(() => {
    const observer = new ResizeObserver(keepUp);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
    // oxlint-disable-next-line react/exhaustive-deps -- keepUp reads only refs.
  }, []);

  const onScroll = ({ currentTarget: element }: { currentTarget: HTMLElement }) => {
    if (isAtEnd(element)) follow(true);
    else if (element.scrollTop < latest.current.top) follow(false);
    latest.current.top = element.scrollTop;
  };
  return { following, follow, onScroll };
}
