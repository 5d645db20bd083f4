import { z } from 'zod';
import { UNSANDBOXED, type Access } from '../permissions/access';
import { shellAccesses } from '../permissions/shell';
import { defineTool } from './tool';

const DEFAULT_TIMEOUT = 120_000;
const LONGEST_TIMEOUT = 3_600_000;

export const bash = defineTool({
  name: 'Bash',
  description:
    'Run a bash command in your working folder. Each call is a new shell with no input. ' +
    'Use Read, Edit, Glob and Grep for files, and $TMPDIR for scratch files.',
  schema: z.object({
    command: z
      .string()
      .min(1)
      .max(100_000)
      .refine((command) => !command.includes('\0'), 'A command cannot hold a null character'),
    timeout: z.number().positive().optional().describe(`Milliseconds, ${DEFAULT_TIMEOUT} by default`),
    run_in_background: z.boolean().optional().describe('For servers and watchers. Returns an id at once'),
    unsandboxed: z.boolean().optional().describe('Only after the sandbox has blocked it. Asks the user'),
  }),
  async prepare({ command, timeout = DEFAULT_TIMEOUT, run_in_background, unsandboxed }, { workspace, shell }) {
    const accesses = await shellAccesses(command, workspace);
    if (unsandboxed) accesses.unshift(...accesses.flatMap(leavingSandbox));
    const line = { command, accesses };
    return {
      label: `running ${command.trim().split('\n')[0]?.slice(0, 80)}`,
      accesses,
      preview: () => ({ verb: 'run', target: command }),
      run: () => (run_in_background ? shell.start(line) : shell.run(line, Math.min(timeout, LONGEST_TIMEOUT))),
    };
  },
});

/** Asked for each command, so that a rule for one does not let a whole line out. */
function leavingSandbox(access: Access): Access[] {
  if (access.kind !== 'bash' || access.readOnly) return [];
  return [{ kind: 'named', subject: UNSANDBOXED, target: access.text, free: true }];
}
