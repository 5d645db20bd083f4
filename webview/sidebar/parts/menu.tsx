import { useEffect, useRef, type KeyboardEvent, type ReactNode } from 'react';
import { Icon } from '../../common/icon';

export interface MenuItem {
  label: string;
  detail?: ReactNode;
  /** Left out in a menu of actions. */
  checked?: boolean;
  /** Keeps the menu open, for an item that leads to a further step. */
  staysOpen?: boolean;
  choose: () => void;
}

/** A menu that takes the focus when it opens, and gives it back on Escape or a choice. */
export function Menu({ label, items, onClose }: { label: string; items: MenuItem[]; onClose: () => void }) {
  const menu = useRef<HTMLDivElement>(null);
  const opener = useRef(document.activeElement as HTMLElement | null);
  useEffect(() => {
    (menu.current?.querySelector<HTMLElement>('[aria-checked=true]') ?? menu.current?.querySelector('button'))?.focus();
  }, []);

  const close = () => {
    opener.current?.focus();
    onClose();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const buttons = [...event.currentTarget.querySelectorAll('button')];
    const index = buttons.indexOf(event.target as HTMLButtonElement);
    const next = { ArrowDown: (index + 1) % buttons.length, ArrowUp: index - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) buttons.at(next)?.focus();
    else if (event.key === 'Escape') close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };

  return (
    <div ref={menu} role="menu" aria-label={label} className="menu" onKeyDown={onKeyDown}>
      {items.map(({ label, detail, checked, staysOpen, choose }) => (
        <button
          key={label}
          type="button"
          role={checked === undefined ? 'menuitem' : 'menuitemradio'}
          aria-checked={checked}
          tabIndex={-1}
          onClick={() => {
            if (!staysOpen) close();
            choose();
          }}
        >
          {checked !== undefined && <Icon name={checked ? 'check' : 'blank'} />}
          <span>
            {label} {detail && <span className="menu-detail">{detail}</span>}
          </span>
        </button>
      ))}
    </div>
  );
}
