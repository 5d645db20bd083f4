import { z } from 'zod';
import { defineTool } from './tool';

export const listAgents = defineTool({
  name: 'ListAgents',
  description:
    'List your team and your budget. With `search`, find kinds of agent to delegate to. Never use it to wait.',
  schema: z.object({ search: z.string().optional() }),
  prepare: ({ search }, { team }) => ({
    label: 'checking the team',
    repeatable: true,
    run: () => ({ text: team.list(search) }),
  }),
});
