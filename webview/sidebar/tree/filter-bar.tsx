import { Icon, IconButton } from '../../common/icon';
import { focusSoon } from '../focus';
import type { Filter, Query, Tally } from './rows';

const FILTERS: { id: Filter; label: string; icon: string; tone: string }[] = [
  { id: 'working', label: 'Working', icon: 'pulse', tone: '' },
  { id: 'needsMe', label: 'Needs me', icon: 'bell', tone: 'warn' },
  { id: 'failed', label: 'Failed', icon: 'error', tone: 'bad' },
];

type Narrowing = Pick<Query, 'search' | 'filter'>;

interface Props extends Narrowing {
  totals: Tally;
  onChange: (change: Partial<Narrowing>) => void;
  onFoldAll?: () => void;
}

export function FilterBar({ search, filter, totals, onChange, onFoldAll }: Props) {
  return (
    <div className="filter-bar" role="search">
      <input
        id="tree-search"
        className="grow"
        aria-label="Search agents"
        placeholder="Search agents"
        value={search}
        onChange={(event) => onChange({ search: event.target.value })}
        onFocus={(event) => event.target.select()}
        onKeyDown={({ key }) => {
          if (key === 'Escape') onChange({ search: '', filter: undefined });
          if (key === 'Escape' || key === 'ArrowDown' || key === 'Enter') focusSoon('tree');
        }}
      />
      {FILTERS.map(({ id, label, icon, tone }) => (
        <button
          key={id}
          type="button"
          className={`icon-button filter small ${totals[id] > 0 ? tone : ''}`}
          title={`Show only: ${label.toLowerCase()}`}
          aria-label={`${label}: ${totals[id]}`}
          aria-pressed={filter === id}
          onClick={() => onChange({ filter: filter === id ? undefined : id })}
        >
          <Icon name={icon} />
          <span className="filter-label">{label}</span>
          {totals[id]}
        </button>
      ))}
      <IconButton icon="collapse-all" label="Fold all" disabled={!onFoldAll} onClick={onFoldAll} />
    </div>
  );
}
