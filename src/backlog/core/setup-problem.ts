import { Refusal } from '../../protocol/errors';

export type SetupKind =
  | 'noModel'
  /** The problem's `cause` says what the model lacks. */
  | 'unusableModel'
  /** The provider refuses the key, the account or the model. */
  | 'modelRefused'
  | 'noMode'
  | 'noCheck'
  /** The repository's own settings have not been accepted. */
  | 'unaccepted'
  /** A key under `backlog` is missing or wrong. */
  | 'configuration'
  | 'noRepository'
  | 'noCommit'
  | 'noBranch'
  | 'branchInUse';

/** Something that the user must set up. The message states the fact, and each host words the remedy for its `kind`. */
export class SetupProblem extends Refusal {
  constructor(
    readonly kind: SetupKind,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Everything that keeps the autopilot from starting. */
export class CannotStart extends Refusal {
  constructor(readonly obstacles: Error[]) {
    super(['The autopilot cannot start.', ...obstacles.map(({ message }) => message)].join('\n- '));
  }
}
