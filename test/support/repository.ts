import { readdirSync } from 'node:fs';
import path from 'node:path';
import type { AgentDefinition } from '../../src/protocol/definition';
import { folderStorage } from '../../src/workspace/paths/storage';
import { NO_SANDBOX } from './acting';
import { setUp, type Setting } from './harness';
import type { Script } from './model-server';
import { edit, read } from './scripts';

export { bash, edit, read, write } from './scripts';

/** Reads, then edits, in one reply. */
export const change = (file: string, from: string, to: string) => [read(file), edit(file, from, to)];

export const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n';

type World = Awaited<ReturnType<typeof setUp>>;

interface Options extends Setting {
  /** Commits the files first. */
  repository?: boolean;
  prepare?: (world: World) => void;
  budget?: number;
  agent?: AgentDefinition;
}

/** Starts a run in `auto` mode, and without the sandbox unless the configuration asks for it. */
export async function begin(script: Script, { repository, prepare, budget, agent, ...setting }: Options = {}) {
  const world = await setUp(script, {
    attended: false,
    ...setting,
    config: { ...NO_SANDBOX, ...setting.config },
  });
  if (repository) world.commitAll();
  prepare?.(world);
  const opened = await world.open({ task: 'Do the job.', mode: 'auto', budget, agent });
  return {
    ...world,
    ...opened,
    /** What its parent was last told of an agent's end. */
    ending: (name: string) =>
      opened.events.findLast((event) => event.type === 'agent.ended' && event.agent === opened.agent(name).id),
    worktrees() {
      const folder = path.join(folderStorage(world.env, world.folder), 'worktrees');
      return world.exists(folder) ? readdirSync(folder) : [];
    },
  };
}

export async function finish(script: Script, options?: Options) {
  const world = await begin(script, options);
  await world.run.settled();
  return world;
}
