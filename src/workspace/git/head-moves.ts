/** One line of HEAD's reflog. */
export interface HeadMove {
  commit: string;
  /** Such as `checkout: moving from main to old`. */
  message: string;
}

export const START_MESSAGE = 'Uncommitted work that this worktree started from';

/** A commit that git has put in the place of the files that a worktree started with. */
export interface Replacement {
  commit: string;
  /** The commit at which a later rebase or merge ended, having brought back some of the starting files. */
  rebasedTo?: string;
}

/**
 * Follows HEAD from `start`. `files` is what the checkout's files now stem from, if not from `start`. `isAdrift` says
 * that HEAD has been on another commit than the files, which git then takes for changes that it may discard.
 */
export function followHead(start: string, moves: HeadMove[], keepsFiles: (target: string) => boolean) {
  const stems = new Map<string, Replacement | undefined>([[start, undefined]]);
  let files: Replacement | undefined;
  let [head, headLeftFiles] = [start, false];
  for (const { commit, message } of moves) {
    const target = /^reset: moving to (.*)/.exec(message)?.[1];
    const arrives = /^(?:checkout:|(?:rebase|pull)[^:]*\((?:start|abort)\))/.test(message) && commit !== head;
    if (target !== undefined && keepsFiles(target)) headLeftFiles ||= !stems.has(commit);
    else if (target !== undefined || arrives) files = stems.has(commit) ? stems.get(commit) : { commit };
    else if (commit !== head && stems.has(commit)) files = stems.get(commit);
    else if (commit !== head || message.includes('(finish)')) {
      if (message.startsWith(`revert: Revert "${START_MESSAGE}`)) files ??= { commit: `${start}^` };
      if (files && /^merge |^(?:rebase|pull)[^:]*\(finish\)/.test(message)) files = { ...files, rebasedTo: commit };
      stems.set(commit, files);
    }
    head = commit;
  }
  return { files, headLeftFiles };
}
