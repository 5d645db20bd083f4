import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState, type KeyboardEvent } from 'react';
import { IconButton } from '../common/icon';
import type { Found } from '../sidebar/agent/use-found';
import { focusOn } from '../sidebar/focus';
import { request } from '../sidebar/host';
import { addToLog } from '../sidebar/store';
import type { LogView } from '../sidebar/view';

/** How often a search is repeated while the conversation grows. */
const REPEAT_MS = 500;

interface Result {
  query: string;
  /** The entries that match, by their place in the log. */
  matches: number[];
  current?: number;
}

/** Searches the whole conversation, which only the extension has, and steps through the entries that match. */
export function Search({ log, onFound }: { log: LogView; onFound: (found: Found | undefined) => void }) {
  const box = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const [result, setResult] = useState<Result>({ query: '', matches: [] });
  const { matches, current } = result;
  const place = matches.indexOf(current ?? -1);

  const searched = useRef(log.entries);
  const search = async (text: string, withPage = false) => {
    searched.current = log.entries;
    const answer = await request('searchLog', { agent: log.agent, query: text, withPage }).catch(() => undefined);
    if (!answer || box.current?.value !== text) return;
    const { matches: found, page } = answer;
    addToLog(page);
    // A conversation is read from its end, so a search starts at its latest match.
    setResult((old) => ({
      query: text,
      matches: found,
      current: found.includes(old.current ?? -1) ? old.current : found.at(-1),
    }));
  };
  const type = (text: string) => {
    setQuery(text);
    if (text.trim()) void search(text, true);
    else setResult({ query: '', matches: [] });
  };

  const repeat = useEffectEvent(() => searched.current !== log.entries && void search(query));
  useEffect(() => {
    if (!query.trim()) return;
    const timer = setInterval(repeat, REPEAT_MS);
    return () => clearInterval(timer);
  }, [query]);

  // Before the paint, so that the count and the match show in one frame.
  useLayoutEffect(
    () => onFound(current === undefined ? undefined : { query: result.query, index: current }),
    [result.query, current, onFound],
  );

  useEffect(() => {
    const find = (event: globalThis.KeyboardEvent) => {
      if (event.key !== 'f' || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey) return;
      event.preventDefault();
      box.current?.focus();
      box.current?.select();
    };
    window.addEventListener('keydown', find);
    return () => window.removeEventListener('keydown', find);
  }, []);

  const step = (by: number) => {
    const index = matches.at((place + by) % matches.length);
    // The only match may have been scrolled away from.
    if (index !== undefined && index === current) onFound({ query: result.query, index });
    else setResult({ ...result, current: index });
  };
  const onKeyDown = ({ key, shiftKey, nativeEvent }: KeyboardEvent) => {
    if (nativeEvent.isComposing) return;
    if (key === 'Enter') step(shiftKey ? 1 : -1);
    if (key !== 'Escape') return;
    type('');
    focusOn('composer');
  };

  return (
    <div className="log-search" role="search">
      <input
        ref={box}
        className="grow"
        aria-label="Search the conversation"
        placeholder="Search the conversation"
        value={query}
        onChange={(event) => type(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <span className="small muted" role="status">
        {result.query && (matches.length > 0 ? `${place + 1} of ${matches.length}` : 'No results')}
      </span>
      <IconButton icon="arrow-up" label="Earlier match" disabled={place < 0} onClick={() => step(-1)} />
      <IconButton icon="arrow-down" label="Later match" disabled={place < 0} onClick={() => step(1)} />
    </div>
  );
}
