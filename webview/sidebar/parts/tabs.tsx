import type { KeyboardEvent } from 'react';

interface Props<Id extends string> {
  label: string;
  className: string;
  tabs: [id: Id, title: string][];
  current: Id;
  onChange: (id: Id) => void;
}

export function Tabs<Id extends string>({ label, className, tabs, current, onChange }: Props<Id>) {
  const onKeyDown = (event: KeyboardEvent) => {
    const index = tabs.findIndex(([id]) => id === current);
    const next = { ArrowRight: (index + 1) % tabs.length, ArrowLeft: index - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    const tab = [...event.currentTarget.querySelectorAll('button')].at(next);
    tab?.focus();
    tab?.click();
    event.preventDefault();
  };
  return (
    <div role="tablist" aria-label={label} className={className} onKeyDown={onKeyDown}>
      {tabs.map(([id, title]) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === current}
          tabIndex={id === current ? 0 : -1}
          onClick={() => onChange(id)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
