import type { RunCommand } from '../../src/protocol/commands';
import type { Flow } from '../../src/protocol/views/sidebar';
import { linkTarget } from '../common/link-target';
import { attempt, getState } from './store';

export const command = (sent: RunCommand) => void attempt('command', sent);
export const runFlow = (flow: Flow) => void attempt('runFlow', { flow });

/** Opens a file. A relative path is in the checkout of the agent that named it. */
export function openFile(path: string, line?: number, agent = getState().selected): void {
  const { run } = getState();
  const isAbsolute = /^([a-z]:)?[/\\]/i.test(path);
  void attempt('openFile', { path: isAbsolute ? path : `${run?.agents.get(agent)?.workspace}/${path}`, line });
}

export function openLink(href: string): void {
  const target = linkTarget(href);
  if (!target) return;
  if ('url' in target) void attempt('openLink', target);
  else openFile(target.path, target.line);
}
