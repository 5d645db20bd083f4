import type { BacklogConfig } from '../../definitions/config/backlog-config';
import type { Environment } from '../../workspace/paths/storage';
import { SetupProblem } from '../core/setup-problem';
import { MarkdownTracker } from './markdown';
import type { Tracker } from './tracker';

/** Requests that are still under way end when `closed` aborts. */
export async function openTracker(
  config: BacklogConfig,
  folder: string,
  env: Environment,
  closed?: AbortSignal,
): Promise<Tracker> {
  switch (config.tracker) {
    case 'markdown':
      return new MarkdownTracker(folder);
    case 'linear': {
      if (!config.team)
        throw new SetupProblem('configuration', "Set backlog.team to your Linear team's key, such as ENG.");
      const [{ LinearApi }, { LinearTracker }] = await Promise.all([import('./linear-client'), import('./linear')]);
      return new LinearTracker(new LinearApi(env, closed), config.team, config);
    }
    case 'github': {
      if (!config.repository) throw new SetupProblem('configuration', 'Set backlog.repository to owner/name.');
      const [{ connectToGitHub }, { GitHubTracker }] = await Promise.all([
        import('./github-client'),
        import('./github'),
      ]);
      return new GitHubTracker(connectToGitHub(env, config.space_writes, closed), config.repository, config);
    }
  }
}
