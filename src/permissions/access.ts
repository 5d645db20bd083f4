/** One thing that a tool call would do. A call takes the strictest answer of all its accesses. */
export type Access = PathAccess | CommandAccess | NamedAccess;

/** The subject of a request to run a command, which is its target, outside the sandbox. */
export const UNSANDBOXED = 'unsandboxed';

/** The subject of rules about every path outside the workspace. Only their denials count. */
export const OUTSIDE = 'external_directory';

/** The `bash` pattern that stands for every read-only command. */
export const READ_ONLY = '(read-only)';

/** Whether a shell line does nothing but read. */
export function onlyReads(accesses: readonly Access[]): boolean {
  return accesses.every((access) => access.kind === 'read' || (access.kind === 'bash' && access.readOnly));
}

export interface PathAccess {
  kind: 'read' | 'edit';
  /** Absolute, with links resolved. */
  path: string;
  /** The narrower subject that rules may also name. */
  via?: 'glob' | 'grep' | 'write';
  /** One of several paths that a word may mean, after a `cd` that may not have held. */
  uncertain?: boolean;
  /** What a shell command does to the path if it is a folder. */
  folder?: 'makes' | 'removes' | 'fills';
}

export interface CommandAccess {
  kind: 'bash';
  /** One simple command, with its quoting made regular. */
  text: string;
  /** The same command without wrappers, variables or its folder. These can be denied, but do not earn an allow. */
  disguises: string[];
  understood: boolean;
  readOnly: boolean;
}

export interface NamedAccess {
  kind: 'named';
  /** `delegate`, `webfetch`, `skill`, `openurl`, `unsandboxed`, or an MCP tool's name. */
  subject: string;
  target: string;
  /** Needs no approval unless a rule says so. */
  free: boolean;
}
