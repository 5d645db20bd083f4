import * as z from 'zod';
import { timeoutOf } from './timeout';
import { defineTool, unlisted } from './tool';

const DEFAULT_WAIT = 30_000;

export const bashOutput = defineTool({
  name: 'BashOutput',
  description: 'Get the state and new output of a background command.',
  schema: z.object({
    id: z.string(),
    block: unlisted(z.boolean()),
    timeout: unlisted(z.number().nonnegative()),
    timeout_ms: unlisted(z.number().nonnegative()),
    timeout_seconds: unlisted(z.number().nonnegative()),
  }),
  runsProgram: true,
  prepare(input, { shell }) {
    const timeout = timeoutOf(input);
    const { id, block = timeout !== undefined } = input;
    return {
      label: `checking ${id}`,
      repeatable: true,
      run: async () => ({ text: await shell.output(id, block ? (timeout ?? DEFAULT_WAIT) : 0) }),
    };
  },
});
