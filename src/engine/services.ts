import { Prompts } from './approvals/prompts';
import { Calls } from './calls/calls';
import type { Engine } from './core/context';
import { AgentLoop } from './loop/loop';
import { Profiles } from './profiles/profiles';
import type { Toolbox } from './profiles/toolbox';
import { Commands } from './shell/shell';
import { Lifecycle } from './supervisor/supervisor';
import { ModelRequests } from './turns/model-requests';
import { Spending } from './turns/spending';
import { takeTurn } from './turns/turn';
import { Worktrees } from './worktrees/worktrees';

export type Services = ReturnType<typeof wireServices>;

/** The engine's dependency graph: each service is handed those that it calls, and reaches no other. */
export function wireServices(engine: Engine, toolbox: Toolbox) {
  const prompts = new Prompts(engine);
  const shell = new Commands(engine, prompts);
  const profiles = new Profiles(engine, toolbox);
  const worktrees = new Worktrees(engine, toolbox);
  const spending = new Spending(engine);
  const requests = new ModelRequests(engine, spending);
  // The one recursion: an agent's tools start agents. The supervisor does not know what their task does.
  const supervisor: Lifecycle = new Lifecycle(engine, shell, profiles, (actor, settle) => loop.run(actor, settle));
  const calls = new Calls({ toolbox, prompts, shell, supervisor });
  const loop = new AgentLoop({
    profiles,
    calls,
    worktrees,
    supervisor,
    takeTurn: (actor, asking) => takeTurn(requests, actor, asking),
    beforeDone: [(actor, ending) => worktrees.merge(actor, ending)],
  });
  return { toolbox, prompts, shell, profiles, worktrees, spending, supervisor };
}
