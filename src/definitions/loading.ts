import { isInside, realPath } from '../workspace/paths';
import type { Environment } from '../workspace/storage';
import { Problems } from './problem';
import { Trust } from './trust';

/** What the steps of one load share. */
export class Loading {
  readonly problems = new Problems();
  readonly trust: Trust;
  /** Every file and folder whose content or absence has counted. */
  readonly consulted = new Set<string>();

  constructor(
    readonly folder: string,
    readonly env: Environment,
    trust?: boolean,
  ) {
    this.trust = new Trust({ folder, env, trust });
  }

  consult(place: string): string {
    this.consulted.add(place);
    return place;
  }

  /** A repository's link could put any file of the user's into a prompt. */
  mayFollow(place: string): boolean {
    const real = realPath(this.folder, place);
    return isInside(this.folder, real) || this.trust.accepts(place, `loads ${real}, which is outside the folder`);
  }
}
