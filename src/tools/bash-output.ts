import { z } from 'zod';
import { defineTool } from './tool';

export const bashOutput = defineTool({
  name: 'BashOutput',
  description: 'Get the state and new output of a background command.',
  schema: z.object({ id: z.string() }),
  prepare: ({ id }, { shell }) => ({
    label: `checking ${id}`,
    repeatable: true,
    run: async () => ({ text: await shell.output(id) }),
  }),
});
