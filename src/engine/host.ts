import type { Project } from '../definitions/project';
import type { Models } from '../models/models';
import type { Editor } from '../tools/context';
import type { Environment } from '../workspace/storage';

/** What the extension or the command line hands to a run. */
export interface Host {
  /** The main folder. */
  folder: string;
  env: Environment;
  /** Called at each use, so that edits to rules and agent files count in a live run. It must be cheap. */
  project: () => Project;
  models: Models;
  /** Whether anyone can answer a prompt. */
  attended: boolean;
  editor?: Editor;
  /** The sandbox lets no command move a branch. */
  keepsBranches?: boolean;
}
