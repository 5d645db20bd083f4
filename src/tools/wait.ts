import { z } from 'zod';
import { defineTool } from './tool';

export const wait = defineTool({
  name: 'Wait',
  description: 'End your turn until your team has results. Call it right after you have delegated.',
  schema: z.object({}),
  prepare: (_, { team }) => ({ label: 'waiting', repeatable: true, run: () => team.wait() }),
});
