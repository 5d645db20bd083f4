import { z } from 'zod';
import { defineTool, unlisted } from './tool';

const DEFAULT_WAIT = 30_000;

export const bashOutput = defineTool({
  name: 'BashOutput',
  description: 'Get the state and new output of a background command.',
  schema: z.object({
    id: z.string(),
    block: unlisted(z.boolean()),
    timeout: unlisted(z.number().nonnegative().max(3_600_000)),
  }),
  aliases: { timeout: ['timeout_ms'] },
  prepare: ({ id, timeout, block = timeout !== undefined }, { shell }) => ({
    label: `checking ${id}`,
    repeatable: true,
    run: async () => ({ text: await shell.output(id, block ? (timeout ?? DEFAULT_WAIT) : 0) }),
  }),
});
