import path from 'node:path';
import * as z from 'zod';
import { onlyReads, UNSANDBOXED, type Access } from '../permissions/access';
import { shellAccesses } from '../permissions/shell';
import { Refusal } from '../protocol/errors';
import { asShellLine, shellWord } from '../protocol/tools/argv';
import { patchInCommand } from '../protocol/tools/patch';
import { displayPath, isFile, isFolder } from '../workspace/paths/paths';
import { preparePatch } from './apply-patch';
import { agreed, fromJson } from './arguments';
import { refuseLossyCopy } from './cut-marks';
import { missingFileError } from './search/near-name';
import { timeoutOf } from './timeout';
import { defineTool, unlisted } from './tool';

export const LONGEST_COMMAND = 100_000;
const DEFAULT_TIMEOUT = 120_000;

const commandLine = z
  .string()
  .min(1)
  .refine((command) => command.length <= LONGEST_COMMAND, `A command has at most ${LONGEST_COMMAND} characters`)
  .refine((command) => !command.includes('\0'), 'A command cannot hold a null character');

export const bash = defineTool({
  name: 'Bash',
  description:
    'Run a bash command in your working folder. Each call is a new shell with no input. ' +
    'Use Read, Edit, Glob and Grep for files, and $TMPDIR for scratch files.',
  schema: z.object({
    command: z.preprocess(
      (given) => asShellLine(typeof given === 'string' && /^\[\s*"/.test(given) ? (fromJson(given) ?? given) : given),
      commandLine,
    ),
    workdir: z.string().optional(),
    timeout: z.number().positive().optional().describe(`Milliseconds, ${DEFAULT_TIMEOUT} by default`),
    run_in_background: z.boolean().optional().describe('For servers and watchers. Returns an id at once'),
    unsandboxed: z.boolean().optional().describe('Only after the sandbox has blocked it. Asks the user'),
    timeout_ms: unlisted(z.number().positive()),
    timeout_seconds: unlisted(z.number().positive()),
    sandbox_permissions: unlisted(z.enum(['use_default', 'require_escalated'])),
  }),
  aliases: {
    timeout_seconds: ['timeout_sec', 'timeout_secs', 'timeout_s'],
    run_in_background: ['is_background', 'background', 'async'],
    unsandboxed: ['dangerously_disable_sandbox', 'with_escalated_permissions'],
  },
  // The user's rules decide what asks, and a command is waited for and its output cut whatever these say.
  harmless: [
    'requires_approval',
    'require_user_approval',
    'prefix_rule',
    'login',
    'yield_time_ms',
    'max_output_tokens',
  ],
  runsProgram: true,
  async prepare(input, context) {
    const { command, workdir, run_in_background, sandbox_permissions: sandbox } = input;
    const { workspace, shell, resolve } = context;
    const folder = workdir ? resolve(workdir) : workspace;
    const sent = patchInCommand(command);
    if (sent) {
      if (!context.hasTool('apply_patch')) throw new Refusal('You cannot apply a patch without the tool Edit.');
      return preparePatch(sent.patch, resolve(sent.folder ?? '.', folder), context);
    }

    const accesses = await shellAccesses(command, folder);
    if (accesses.some((access) => access.kind === 'bash' && /^apply_?patch(?: |$)/.test(access.text))) {
      throw new Refusal('Nothing was run: apply_patch is no program here. Call the tool apply_patch, and then Bash.');
    }
    if (!onlyReads(accesses)) refuseLossyCopy(command, '', context.files);
    const escalated = sandbox && sandbox === 'require_escalated';
    if (agreed({ unsandboxed: input.unsandboxed, sandbox_permissions: escalated })) {
      accesses.unshift(...accesses.flatMap(leavingSandbox));
    }
    if (folder !== workspace) accesses.push({ kind: 'read', path: folder });
    const line = {
      command: folder === workspace ? command : inFolder(displayPath(workspace, folder), command),
      accesses,
    };
    const timeout = timeoutOf(input) ?? DEFAULT_TIMEOUT;
    return {
      label: `running ${command.trim().split('\n')[0]?.slice(0, 80)}`,
      accesses,
      startsInShell: true,
      preview: () => ({ verb: 'run', target: line.command }),
      async run() {
        if (workdir && isFile(folder)) throw new Refusal(`The workdir ${workdir} is a file.`);
        if (workdir && !isFolder(folder)) throw await missingFileError(folder, context);
        return run_in_background ? shell.start(line) : shell.run(line, timeout);
      },
    };
  },
});

/** One line for the shell, the prompt and the receipt, of which no part can run in another folder. */
function inFolder(folder: string, command: string): string {
  const enter = `cd ${shellWord(path.isAbsolute(folder) ? folder : `./${folder}`)}`;
  return /[;&\n#]|\|\|/.test(command.replaceAll('&&', '')) ? `${enter} || exit; ${command}` : `${enter} && ${command}`;
}

/**
 * The access for running one command outside the sandbox. Each has its own, so that one rule cannot free a whole line.
 */
function leavingSandbox(access: Access): Access[] {
  if (access.kind !== 'bash' || access.readOnly) return [];
  return [{ kind: 'named', subject: UNSANDBOXED, target: access.text, free: true }];
}
