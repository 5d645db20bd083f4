import { z } from 'zod';
import { formatProgress } from '../protocol/todos';
import { defineTool } from './tool';

const todo = z.object({
  content: z.string().trim().min(1).max(500),
  status: z.enum(['pending', 'in_progress', 'completed', 'cancelled']),
});

export const todoWrite = defineTool({
  name: 'TodoWrite',
  description: 'Replace your checklist, which your team and the user see. For long jobs, beside other calls.',
  harmless: ['active_form', 'id', 'priority'],
  aliases: { content: ['description'] },
  schema: z.object({ todos: z.array(todo).max(100) }),
  prepare: ({ todos }, { team }) => ({
    label: 'updating its checklist',
    repeatable: true,
    run() {
      team.writeTodos(todos);
      return { text: `Checklist: ${formatProgress(todos)}.`, todos };
    },
  }),
});
