import * as z from 'zod';
import { defineTool } from './tool';

export const stopAgent = defineTool({
  name: 'StopAgent',
  description: 'Stop one of your children, with everyone below it and their commands.',
  schema: z.object({ id: z.string().describe('Its id or name') }),
  prepare: ({ id }, { team }) => ({ label: `stopping ${id}`, run: async () => ({ text: await team.stop(id) }) }),
});
