import type { ReactNode, SyntheticEvent } from 'react';

/** A link without an `href`, since VS Code follows those itself, whatever the page decides. */
export function Link({ title, onOpen, children }: { title?: string; onOpen: () => void; children: ReactNode }) {
  const open = (event: SyntheticEvent) => {
    event.stopPropagation();
    onOpen();
  };
  return (
    <span
      role="link"
      className="link"
      tabIndex={0}
      title={title}
      onClick={open}
      onKeyDown={(event) => event.key === 'Enter' && open(event)}
    >
      {children}
    </span>
  );
}
