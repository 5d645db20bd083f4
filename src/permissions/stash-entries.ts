import { realPath } from '../workspace/paths/paths';
import { withoutGitOptions } from './git-commands';
import { valuesOf } from './known-commands';
import type { Word } from './shell-syntax';

/** The stash entries that a command may apply or remove. */
export interface StashReach {
  /** Where git may run. */
  folders: string[];
  /** How many entries, counted from the top of the stash as it is before the line. */
  entries: number;
}

/** Follows the git commands of one shell line, in order. */
export class StashUse {
  private isRoundTrip = false;
  private taken = 0;

  /**
   * The entries that a git command may take. It is `guarded` if the line's own shell calls it, where `guardStash` sees
   * it.
   */
  reachOf(args: Word[], starts: string[], guarded: boolean): StashReach | undefined {
    const words = withoutGitOptions(args);
    const [subcommand, verb = '', ...rest] = words.map(({ text }) => text);
    if (subcommand === 'stash' && /^(?:push$|save$|-|$)/.test(verb)) this.isRoundTrip ||= guarded && this.taken === 0;
    const depth = depthOf(subcommand, verb, rest);
    // The guard lets a round trip take the top entry only if the line made it.
    if (depth === 0 || (depth === 1 && guarded && this.isRoundTrip)) return undefined;
    const entered = valuesOf(/^-C$/, args.slice(0, args.length - words.length));
    const folders = starts.map((start) => entered.reduce((from, { text }) => realPath(from, text), start));
    return { folders, entries: depth + this.taken++ };
  }
}

function depthOf(subcommand: string | undefined, verb: string, rest: string[]): number {
  if (subcommand !== 'stash') {
    const deletes = /^(?:reflog (?:expire|delete|drop)|update-ref -d)$/.test(`${subcommand} ${verb}`);
    return deletes && rest.some((word) => /^--all$|^(?:refs\/)?stash\b/.test(word)) ? Infinity : 0;
  }
  if (!/^(?:pop|apply|drop|branch)$/.test(verb)) return verb === 'clear' ? Infinity : 0;
  const entry = rest.filter((word) => !word.startsWith('-'))[verb === 'branch' ? 1 : 0] ?? '0';
  return Number(/^(?:stash@\{)?(\d{1,4})\}?$/.exec(entry)?.[1] ?? Infinity) + 1;
}
