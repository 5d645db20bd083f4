import { agentOf } from '../../protocol/state';
import type { ToolContext } from '../../tools/context';
import { artifactsFolder, isInside, realPath } from '../../workspace/paths/paths';
import { authorize } from '../approvals/authorize';
import { mayShow } from '../approvals/policy';
import type { Prompts } from '../approvals/prompts';
import { filesFor } from '../changes/files';
import type { Actor } from '../core/context';
import { mayCall } from '../profiles/tool-set';
import type { Commands } from '../shell/shell';
import type { Lifecycle } from '../supervisor/supervisor';
import { teamFor } from '../team/team';

export interface ToolServices {
  prompts: Prompts;
  shell: Commands;
  supervisor: Lifecycle;
}

/** All that a tool can reach of the run, on behalf of one agent. */
export function toolContext({ prompts, shell, supervisor }: ToolServices, actor: Actor): ToolContext {
  const { engine, id, signal } = actor;
  const { workspace } = agentOf(engine.state, id);
  return {
    signal,
    workspace,
    resolve(path, folder = workspace) {
      const file = realPath(folder, path);
      // Design documents are the main folder's, also for an agent in a worktree.
      const inOwn = isInside(artifactsFolder(workspace), file);
      return inOwn ? realPath(engine.host.folder, file.slice(workspace.length + 1)) : file;
    },
    hasTool: (name) => mayCall(engine.memory.of(id).profile, name),
    mayShow: (file, root) => mayShow(engine, id, file, root),
    authorize: async (request) => void (await authorize(prompts, actor, request)),
    files: filesFor(actor),
    shell: shell.shellFor(actor),
    team: teamFor(supervisor, actor),
    askUser: (question, options) => prompts.question(actor, question, options),
    editor: engine.host.editor ?? {},
  };
}
