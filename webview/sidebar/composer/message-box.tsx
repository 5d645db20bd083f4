import { useEffect, useRef, useState, type KeyboardEvent } from 'react';
import { flushSync } from 'react-dom';
import type { Mention } from '../../../src/protocol/views/sidebar';
import { Icon } from '../../common/icon';
import { focusOn } from '../focus';
import { attach, update, useStore } from '../store';
import { attachImages } from './attachments';
import { complete, triggerAt, type Suggestion } from './completion';
import { useSuggestions } from './use-suggestions';

const ICONS = { '@': 'hubot', '/': 'symbol-event', '#': 'file' };

/** The draft, with completion of `@agent`, `/command` and `#file`. */
export function MessageBox({
  placeholder,
  mentions,
  onSend,
}: {
  placeholder: string;
  mentions: Mention[];
  onSend: () => void;
}) {
  const draft = useStore((state) => state.draft);
  const box = useRef<HTMLTextAreaElement>(null);
  /** The caret's place while suggestions may show. Typing sets it, and clearing it closes the list. */
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(0);
  const trigger = caret === undefined ? undefined : triggerAt(draft, caret);
  const suggestions = useSuggestions(trigger, mentions);
  const chosen = suggestions[active] ?? suggestions[0];
  useEffect(() => void document.getElementById(`suggestion-${active}`)?.scrollIntoView({ block: 'nearest' }), [active]);

  const accept = ({ name }: Suggestion) => {
    if (!trigger) return;
    const completed = complete(draft, trigger, name);
    if (trigger.sign === '#') attach({ kind: 'file', path: name });
    flushSync(() => {
      update({ draft: completed.text });
      setCaret(undefined);
    });
    box.current?.setSelectionRange(completed.caret, completed.caret);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.nativeEvent.isComposing || event.shiftKey) return;
    const move = (step: number) => () => setActive((active + step + suggestions.length) % suggestions.length);
    const take = () => chosen && accept(chosen);
    // A command that is typed in full has nothing left to complete.
    const enter = trigger?.sign === '/' && draft.trim() === `/${chosen?.name}` ? onSend : take;
    const actions: Record<string, () => void> = chosen
      ? { ArrowDown: move(1), ArrowUp: move(-1), Enter: enter, Tab: take, Escape: () => setCaret(undefined) }
      : { Enter: onSend, Escape: () => focusOn('tree') };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  return (
    <>
      {trigger && chosen && (
        <div
          id="suggestions"
          className="popup suggestions"
          role="listbox"
          aria-label="Suggestions"
          tabIndex={0}
          onMouseDown={(event) => event.preventDefault()}
        >
          {suggestions.map((suggestion, index) => (
            <div
              key={index}
              id={`suggestion-${index}`}
              className="row"
              role="option"
              aria-selected={suggestion === chosen}
              title={suggestion.description || suggestion.name}
              onClick={() => accept(suggestion)}
            >
              <Icon name={ICONS[trigger.sign]} />
              <span className="ellipsis">{suggestion.name}</span>
              <span className="ellipsis grow small muted">{suggestion.description}</span>
            </div>
          ))}
        </div>
      )}
      <textarea
        ref={box}
        id="composer"
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={chosen && 'suggestions'}
        aria-activedescendant={chosen && `suggestion-${suggestions.indexOf(chosen)}`}
        rows={1}
        placeholder={placeholder}
        value={draft}
        onChange={({ target }) => {
          update({ draft: target.value });
          setCaret(target.selectionStart);
          setActive(0);
        }}
        onSelect={({ currentTarget: { selectionStart } }) =>
          setCaret((typedTo) => (typedTo === selectionStart ? typedTo : undefined))
        }
        onBlur={() => setCaret(undefined)}
        onKeyDown={onKeyDown}
        onPaste={({ clipboardData }) => void attachImages([...clipboardData.files])}
      />
    </>
  );
}
