import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { stringify } from 'yaml';
import { Backlog, capsOf, type BacklogOptions, type Person } from '../../../src/backlog';
import { recordIn } from '../../../src/backlog/tickets/records';
import { openTracker } from '../../../src/backlog/trackers/open-tracker';
import { BacklogConfig } from '../../../src/definitions/config/backlog-config';
import { loadProject } from '../../../src/definitions/project';
import { Gateway } from '../../../src/models/gateway';
import { startModelServer } from '../../support/model-server';
import { makeScratch, type Files } from '../../support/scratch';
import { cleanUp } from './cleanup';
import { startGitHub } from './github-server';
import { startLinear } from './linear-server';
import { scriptedRunner } from './scripted-runner';
import { stageOf, team, type Play } from './team';

export const TRACKERS = ['markdown', 'linear', 'github'] as const;
export type Kind = (typeof TRACKERS)[number];

const PLACES = {
  markdown: {},
  linear: { team: 'ENG', trusted_authors: ['Friend@example.com'] },
  github: { repository: 'acme/app', trusted_authors: ['Friend'], space_writes: false },
};

export const quickBackoff = (failures: number) => Math.min(5 * 2 ** failures, 200);

/** A tracker of the given kind, with a local server where it needs one. */
export async function trackerWorld(kind: Kind, { files = {} as Files, backlog = {} } = {}) {
  const scratch = makeScratch(files);
  cleanUp(scratch.remove);
  const bare = path.join(scratch.root, 'remote.git');
  const service =
    kind === 'linear'
      ? await startLinear()
      : kind === 'github'
        ? await startGitHub({ path: bare, env: scratch.env })
        : undefined;
  // Both addresses are always set, so that nothing can reach for the real ones.
  const address = service?.url ?? 'http://127.0.0.1:9';
  Object.assign(scratch.env, {
    LINEAR_API_URL: address,
    GITHUB_API_URL: address,
    LINEAR_API_KEY: 'swarm-token',
    GITHUB_TOKEN: 'swarm-token',
  });
  const settings = { tracker: kind, ...PLACES[kind], ...backlog };
  /** The tracker as `friend`, `member` or `stranger` sees it. */
  const as = (who: string, more = {}) => {
    const env = { ...scratch.env, LINEAR_API_KEY: `${who}-token`, GITHUB_TOKEN: `${who}-token` };
    return openTracker(BacklogConfig.parse({ ...settings, ...more }), scratch.folder, env);
  };
  const tracker = await as('swarm');
  return {
    ...scratch,
    bare,
    service,
    settings,
    tracker,
    as,
    async add(title: string, labels: string | string[] = 'role:feature', ...blockers: string[]) {
      const id = await tracker.create({ title, body: `The body of ${title}.`, labels: [labels].flat() });
      for (const blocker of blockers) await tracker.addBlocker(id, blocker);
      return id;
    },
  };
}

export interface Setting {
  kind?: Kind;
  files?: Files;
  backlog?: object;
  config?: object;
  /** Gives the repository a remote. With the GitHub tracker it always has one, on that server. */
  remote?: boolean;
  /** Stages and checks are not run, but answered by `scriptedRunner`. */
  scripted?: boolean;
}

/** A repository with `main` and `develop`, a tracker and a scripted team. */
export async function backlogWorld(
  play?: Play,
  { kind = 'markdown', files, backlog, config, remote, scripted }: Setting = {},
) {
  const world = await trackerWorld(kind, {
    files: { 'README.md': '# App\n', ...files },
    backlog: { check: 'true', ...backlog },
  });
  const { folder, env, tracker, bare, git } = world;
  const model = await startModelServer(team(play));
  cleanUp(() => model.close());
  const providers = { custom: { base_url: model.url, outage_seconds: 0 } };
  world.write({
    '~/.swarm/config.yaml': stringify({
      model: 'custom/scripted',
      providers,
      mode: 'auto',
      backlog: world.settings,
      ...config,
    }),
  });
  world.commitAll();
  git('branch', 'develop');
  const hasRemote = remote ?? kind === 'github';
  if (hasRemote) {
    git('clone', '-q', '--bare', '.', bare);
    const url = kind === 'github' ? `${world.service.url}/acme/app.git` : bare;
    git('remote', 'add', 'origin', url);
    git('config', `url.${bare}.insteadOf`, url);
  }

  const said: string[] = [];
  const runner = scripted ? scriptedRunner(world, play) : undefined;
  const open = async (options: Partial<BacklogOptions> = {}, hostEnv = env) => {
    let project = loadProject({ folder, env });
    const reloadProject = () => (project = loadProject({ folder, env }));
    const models = new Gateway({ settings: () => project.config, env });
    const watcher = { say: (text: string) => void said.push(text), onRun: () => () => undefined };
    const opened = await Backlog.open(
      { folder, env: hostEnv, project: () => project, reloadProject, models, attended: false },
      { watcher, stageRunner: runner?.run, backoff: quickBackoff, ...options },
    );
    cleanUp(() => opened.close());
    return opened;
  };
  const during = async <Output>(options: Partial<BacklogOptions>, work: (opened: Backlog) => Promise<Output>) => {
    const opened = await open(options);
    return work(opened).finally(() => opened.close());
  };
  const limits = () => capsOf(loadProject({ folder, env }).config.backlog);
  /** Asks git where the merges end up. */
  const shared = (...args: string[]) =>
    execFileSync('git', args, { cwd: hasRemote ? bare : folder, env, encoding: 'utf8' }).trim();

  return {
    ...world,
    model,
    runner,
    said,
    open,
    during,
    limits,
    shared,
    autopilot: (caps = {}, more: Partial<BacklogOptions> = {}) =>
      during({ autopilot: { ...limits(), ...caps }, ...more }, (opened) => opened.runAutopilot()),
    run: (id: string, person?: Partial<Person>, more: Partial<BacklogOptions> = {}) =>
      during({ person: person as Person, ...more }, (opened) => opened.runTicket(id)),
    /** The first request of each stage so far. */
    stages: () => runner?.turns ?? model.turns.filter((turn) => turn.step === 0).map(stageOf),
    merged: () => shared('ls-tree', '-r', '--name-only', 'develop').split('\n'),
    /** A ticket's state, then each of Swarm's comments on it, as in `done: qa pass, merged`. */
    async story(id: string) {
      const { state, comments } = await tracker.get(id);
      const records = comments
        .flatMap((comment) => recordIn(comment) ?? [])
        .filter(({ kind }) => kind !== 'started' && kind !== 'stopped');
      return `${state}: ${records.map(({ kind, role, verdict }) => (role ? `${role} ${verdict}` : kind)).join(', ')}`;
    },
    lastComment: async (id: string) => (await tracker.get(id)).comments.at(-1)?.body,
  };
}

/** A world for the pipeline's own rules: real git and a real tracker, with stages that only return reports. */
export const pipelineWorld = (play?: Play, setting: Setting = {}) => backlogWorld(play, { ...setting, scripted: true });

export const CLEAN = 'product pass, architecture pass, implementation pass, qa pass, review pass';
