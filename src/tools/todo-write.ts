import * as z from 'zod';
import { formatProgress } from '../protocol/todos';
import { foldName } from '../protocol/tools/argument-names';
import { defineTool, unlisted } from './tool';

const OTHER_STATUSES = {
  pending: ['todo', 'not_started', 'open', 'new', 'planned', 'queued', 'waiting', 'blocked'],
  in_progress: ['doing', 'active', 'started', 'running', 'working', 'ongoing', 'current', 'wip'],
  completed: ['done', 'complete', 'finished'],
  cancelled: ['canceled', 'skipped', 'dropped', 'abandoned'],
};

function usualStatus(given: unknown): unknown {
  const isGiven = (spelling: string) => typeof given === 'string' && foldName(spelling) === foldName(given);
  return Object.entries(OTHER_STATUSES).find(([, spellings]) => spellings.some(isGiven))?.[0] ?? given;
}

const NO_MERGE = 'A checklist cannot be merged. Send the whole list, without merge';

const todo = z.object({
  content: z.string().trim().min(1).max(500),
  status: z.preprocess(usualStatus, z.enum(['pending', 'in_progress', 'completed', 'cancelled'])),
});

export const todoWrite = defineTool({
  name: 'TodoWrite',
  description: 'Replace your checklist, which your team and the user see. For long jobs, beside other calls.',
  harmless: ['active_form', 'id', 'priority'],
  aliases: {
    todos: ['plan', 'todo_list', 'items', 'tasks'],
    content: ['description', 'title', 'step', 'task'],
    status: ['state'],
  },
  schema: z.object({ todos: z.array(todo).max(100), merge: unlisted(z.boolean().refine((merge) => !merge, NO_MERGE)) }),
  prepare: ({ todos }, { team }) => ({
    label: 'updating its checklist',
    repeatable: true,
    run() {
      team.writeTodos(todos);
      return { text: `Checklist: ${formatProgress(todos)}.`, todos };
    },
  }),
});
