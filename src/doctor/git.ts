import { messageOf } from '../protocol/errors';
import { git, GitError } from '../workspace/git/git';
import { sentence, type Finding } from './finding';
import type { Setup } from './setup';

const subject = 'Git';

export async function checkGit({ folder, env, signal }: Setup): Promise<Finding> {
  // One of its messages is read below, so it must not be translated.
  const options = { cwd: folder, env: { ...env, LC_ALL: 'C' }, signal };
  try {
    const version = await git(['--version'], options);
    const isRepository = await git(['rev-parse', '--git-dir'], options).catch((error: unknown) => {
      if (!/not a git repository \(or any/.test(messageOf(error))) throw error;
    });
    const limit = isRepository ? '' : ' This folder is not a repository, which only the backlog needs.';
    return { status: 'ok', subject, text: `${version}.${limit}` };
  } catch (error) {
    const advice = error instanceof GitError ? 'Make `git status` work in this folder.' : 'Install git.';
    const text = `${sentence(messageOf(error))} ${advice} Checkpoints, worktrees and the backlog need it.`;
    return { status: 'failed', subject, text };
  }
}
