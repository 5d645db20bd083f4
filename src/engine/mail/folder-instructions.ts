import path from 'node:path';
import { instructionsIn } from '../../definitions/sources/instructions';
import { agentOf } from '../../protocol/state';
import { displayPath, isInside } from '../../workspace/paths/paths';
import type { AgentContext } from '../core/context';
import { sendNotice } from './mail';

/** A subfolder's instructions reach an agent once, when it first touches a file below that folder. */
export function giveFolderInstructions({ run, id }: AgentContext, file: string): void {
  const { workspace } = agentOf(run.state, id);
  const given = run.engineState.of(id).instructionsGiven;
  const folders: string[] = [];
  for (
    let folder = path.dirname(file);
    folder !== workspace && isInside(workspace, folder);
    folder = path.dirname(folder)
  ) {
    if (!given.has(folder)) folders.unshift(folder);
  }
  for (const folder of folders) {
    const { found, problems } = instructionsIn(folder, workspace, run.host.project());
    if (!found && problems.length === 0) continue;
    for (const text of problems) run.ledger.emit({ type: 'agent.note', agent: id, text });
    run.ledger.emit({ type: 'instructions.given', agent: id, path: folder });
    if (found && found.path !== file)
      sendNotice(run, id, `${displayPath(workspace, found.path)} applies to its folder:\n${found.text}`);
  }
}
