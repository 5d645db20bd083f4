import { runCommand } from '../exec/run-command';
import { messageOf } from '../protocol/errors';
import { whyNoSandbox } from '../workspace/sandbox/sandbox';
import { sentence, type Finding } from './finding';
import type { Setup } from './setup';

const TIMEOUT_MS = 30_000;
const OR_WITHOUT = 'To work without one, set sandbox.enabled to false in ~/.swarm/config.yaml.';

/** Runs a real command, since a sandbox that is installed may still refuse every one. */
export async function checkSandbox(setup: Setup): Promise<Finding[]> {
  const settings = setup.project().config.sandbox;
  const missing = whyNoSandbox(settings, setup.env);
  const fault = await faultOfCommand(setup);
  if (!missing) {
    const text = fault
      ? `A command failed in it: ${fault} Correct that, or the \`sandbox\` settings. ${OR_WITHOUT}`
      : `A command ran in it${settings.network ? '' : ', with no network'}.`;
    return [{ status: fault ? 'failed' : 'ok', subject: 'Sandbox', text }];
  }
  const isExpected = settings.enabled && process.platform !== 'win32';
  const sandbox: Finding = isExpected
    ? { status: 'failed', subject: 'Sandbox', text: `${sentence(missing)} ${OR_WITHOUT}` }
    : { status: 'warning', subject: 'Sandbox', text: missing };
  if (!fault) return [sandbox];
  return [sandbox, { status: 'failed', subject: 'Shell', text: `${fault} Agents need a working bash on the PATH.` }];
}

async function faultOfCommand(setup: Setup): Promise<string | undefined> {
  const request = { command: 'echo ready', cwd: setup.folder, timeout: TIMEOUT_MS, signal: setup.signal };
  try {
    const { exitCode, timedOut, output } = await runCommand(setup, { ...request, confined: true });
    if (exitCode === 0 && output.includes('ready')) return undefined;
    return sentence(output.trim() || (timedOut ? '`echo` did not end' : `\`echo\` printed nothing (exit ${exitCode})`));
  } catch (error) {
    return sentence(messageOf(error));
  }
}
