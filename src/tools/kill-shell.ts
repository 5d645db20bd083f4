import * as z from 'zod';
import { defineTool } from './tool';

export const killShell = defineTool({
  name: 'KillShell',
  description: 'Stop a background command.',
  schema: z.object({ id: z.string() }),
  prepare: ({ id }, { shell }) => ({
    label: `stopping ${id}`,
    async run() {
      await shell.kill(id);
      return { text: `Stopped ${id}.` };
    },
  }),
});
