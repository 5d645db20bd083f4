import { formatProgress, type Todo } from '../../../src/protocol/todos';
import { Icon } from '../../common/icon';
import { FoldRow, type EntryContext } from './fold';
import './checklist.css';

const MARKS: Record<Todo['status'], [icon: string, words: string]> = {
  pending: ['circle-large-outline', 'To do'],
  in_progress: ['arrow-circle-right', 'In progress'],
  completed: ['pass', 'Done'],
  cancelled: ['circle-slash', 'Cancelled'],
};

export function Checklist({ todos, open, onToggle }: { todos: Todo[] } & EntryContext) {
  return (
    <>
      <FoldRow title="Checklist" open={open} onToggle={onToggle}>
        <span className="ellipsis grow muted">{formatProgress(todos)}</span>
      </FoldRow>
      {open && (
        <ul className="checklist">
          {todos.map(({ content, status }, index) => (
            <li key={index} className={status === 'completed' || status === 'cancelled' ? 'muted' : undefined}>
              <span role="img" aria-label={MARKS[status][1]} title={MARKS[status][1]}>
                <Icon name={MARKS[status][0]} />
              </span>
              {content}
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
