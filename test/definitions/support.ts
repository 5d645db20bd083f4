import { inspectProject, type ProjectOptions } from '../../src/definitions/project';
import { scratchFor } from '../support/harness';
import type { Files } from '../support/scratch';

export const file = (header: string, body = 'Do the work.') => `---\n${header}\n---\n${body}\n`;

/** Real files, and what Swarm makes of them. */
export function load(files: Files, options: Partial<ProjectOptions> = {}) {
  const scratch = scratchFor(files);
  const reload = () => inspectProject({ folder: scratch.folder, env: scratch.env, ...options });
  return { ...scratch, reload, project: reload() };
}

/** One agent of the user's, so that nothing in it waits for acceptance. */
export function loadAgent(content: string | Uint8Array) {
  const { project } = load({ '~/.claude/agents/one.md': content });
  const agent = [...project.agents.values()].find(({ source }) => source === 'user');
  return { agent, problems: project.problems };
}

export const MAIN_TOOLS = ['Read', 'Glob', 'Grep', 'Write', 'Edit', 'Bash', 'WebFetch', 'DelegateTask'];
