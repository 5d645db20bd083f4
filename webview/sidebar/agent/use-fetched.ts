import { useEffect, useEffectEvent, useState } from 'react';
import { messageOf } from '../../../src/protocol/errors';

const REST_MS = 700;

/** Fetches at once, and again when `version` has changed: one request at a time, with a rest between two. */
export function useFetched<Value>(fetch: () => Promise<Value>, version: string): { value?: Value; error?: string } {
  const [fetched, setFetched] = useState<{ version?: string; value?: Value; error?: string }>({});
  const stale = fetched.version !== version;
  const load = useEffectEvent(() =>
    fetch().then(
      (value) => setFetched({ version, value }),
      (error) => setFetched({ version, error: messageOf(error) }),
    ),
  );
  useEffect(() => {
    if (!stale) return;
    const timer = setTimeout(() => void load(), fetched.version === undefined ? 0 : REST_MS);
    return () => clearTimeout(timer);
  }, [stale, fetched]);
  return fetched;
}
