import type { ReactNode } from 'react';
import { Icon } from '../../common/icon';
import type { RunView } from '../view';

/** The conversation remembers what is unfolded, since a row is thrown away when it scrolls out of view. */
interface Folding {
  open: boolean;
  onToggle: () => void;
}

export interface EntryContext extends Folding {
  run: RunView;
  /** Whose work the entry shows. */
  agent: string;
}

/** A row that unfolds on a click anywhere. Its children follow the title, and may be links. */
export function FoldRow({ title, open, onToggle, children }: { title: string; children?: ReactNode } & Folding) {
  return (
    <div className="row fold-row" onClick={onToggle}>
      <button type="button" aria-expanded={open}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span className="ellipsis">{title}</span>
      </button>
      {children}
    </div>
  );
}
