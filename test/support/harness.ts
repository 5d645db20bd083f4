import { expect, onTestFinished } from 'vitest';
import type { ConfigLayer } from '../../src/definitions/config/config';
import { loadProject } from '../../src/definitions/project';
import type { Host } from '../../src/engine/core/host';
import type { NewRun } from '../../src/engine/new-run';
import { openRun, type PastRun } from '../../src/engine/open-run';
import { Gateway } from '../../src/models/gateway';
import type { RunEvent } from '../../src/protocol/events';
import type { Answer } from '../../src/protocol/prompts';
import { startModelServer, type Script } from './model-server';
import { makeScratch, type Files } from './scratch';

export { byAgent, call, hang, textOf } from './model-server';

/** Scratch folders that go when the test ends. */
export function scratchFor(files?: Files) {
  const scratch = makeScratch(files);
  onTestFinished(scratch.remove);
  return scratch;
}

export interface Setting {
  files?: Files;
  config?: ConfigLayer;
  trust?: boolean;
  /** Default: true. */
  attended?: boolean;
  editor?: Host['editor'];
}

/** Scratch folders, a scripted model and a host for them. Everything is closed when the test ends. */
export async function setUp(script: Script, { files, config, trust, attended = true, editor }: Setting = {}) {
  const scratch = scratchFor(files);
  const server = await startModelServer(script);
  onTestFinished(async () => void (await server.close()));
  const { folder, env } = scratch;
  const overrides = { model: 'custom/scripted', providers: { custom: { base_url: server.url } }, ...config };
  const project = loadProject({ folder, env, overrides, trust });
  const models = new Gateway({ settings: () => project.config, env });
  const host: Host = { folder, env, project: () => project, models, attended, editor };
  const modelFlags = ['--model', 'custom/scripted', '--base-url', server.url];
  return { ...scratch, server, host, modelFlags, open: (request: NewRun | PastRun) => open(host, request) };
}

/** Starts a run on a fresh set-up. */
export async function start(script: Script, setting: Setting & Partial<NewRun> = {}) {
  const { task = 'Do the job.', agent, budget, mode, caps } = setting;
  const world = await setUp(script, setting);
  return { ...world, ...(await world.open({ task, agent, budget, mode, caps })) };
}

/** Starts a run and waits until its root has ended or it is paused. */
export async function play(script: Script, setting?: Setting & Partial<NewRun>) {
  const started = await start(script, setting);
  await started.run.settled();
  return started;
}

async function open(host: Host, request: NewRun | PastRun) {
  const events: RunEvent[] = [];
  const run = await openRun(host, request, (event) => event.type !== 'text.streamed' && events.push(event));
  onTestFinished(() => run.close());
  /** By name. The root is `root`. */
  const agent = (name: string) =>
    [...run.state.agents.values()].find((one) => (name === 'root' ? !one.parent : one.name === name));
  const prompts = () => [...run.state.prompts.values()];
  return {
    run,
    events,
    agent,
    prompts,
    /** The results of an agent's tool calls so far. */
    results: (name: string) =>
      events.flatMap((event) =>
        event.type === 'tool.finished' && event.agent === agent(name)?.id ? event.result : [],
      ),
    until: (name: string, status: string) => expect.poll(() => agent(name)?.status).toBe(status),
    /** Waits for a prompt, answers it and returns it. */
    async answer(answer: Answer) {
      await expect.poll(() => prompts().length).toBeGreaterThan(0);
      const [prompt] = prompts();
      await run.send({ type: 'answer', prompts: [prompt.id], answer });
      return prompt;
    },
  };
}
