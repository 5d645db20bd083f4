/** One line of an agent's checklist. */
export interface Todo {
  content: string;
  status: 'pending' | 'in_progress' | 'completed' | 'cancelled';
}

const BOXES = { pending: '[ ]', in_progress: '[>]', completed: '[x]', cancelled: '[-]' };

/** A cancelled item is neither done nor left to do. */
export function progressOf(todos: readonly Todo[]): { done: number; total: number; current?: string } {
  return {
    done: todos.filter(({ status }) => status === 'completed').length,
    total: todos.filter(({ status }) => status !== 'cancelled').length,
    current: todos.find(({ status }) => status === 'in_progress')?.content,
  };
}

export function formatProgress(todos: readonly Todo[]): string {
  const { done, total, current } = progressOf(todos);
  return `${done} of ${total} done${current ? `, now: ${current}` : ''}`;
}

export function formatTodos(todos: readonly Todo[]): string {
  return todos.map(({ content, status }) => `${BOXES[status]} ${content}`).join('\n');
}
