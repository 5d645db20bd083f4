import { z } from 'zod';
import { shellAccesses } from '../permissions/shell';
import { defineTool } from './tool';

const DEFAULT_TIMEOUT = 120_000;
const LONGEST_TIMEOUT = 3_600_000;

export const bash = defineTool({
  name: 'Bash',
  description:
    'Run a bash command in your working folder. Each call is a new shell with no input. ' +
    'Use Read, Edit, Glob and Grep for files.',
  schema: z.object({
    command: z.string().min(1).max(100_000),
    timeout: z.number().positive().optional().describe(`Milliseconds, ${DEFAULT_TIMEOUT} by default`),
    run_in_background: z.boolean().optional().describe('For servers and watchers. Returns an id at once'),
  }),
  async prepare({ command, timeout = DEFAULT_TIMEOUT, run_in_background }, { workspace, shell }) {
    return {
      label: `running ${command.trim().split('\n')[0]?.slice(0, 80)}`,
      accesses: await shellAccesses(command, workspace),
      preview: () => ({ verb: 'run', target: command }),
      run: () => (run_in_background ? shell.start(command) : shell.run(command, Math.min(timeout, LONGEST_TIMEOUT))),
    };
  },
});
