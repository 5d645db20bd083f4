import type { PathRule } from './path-rules';

export const SEATBELT = '/usr/bin/sandbox-exec';

const FILES = [
  '(version 1)',
  '(allow default)',
  // Either would have another program, which is not confined, do the work.
  '(deny appleevent-send)',
  '(deny lsopen)',
  '(deny file-write*)',
  '(allow file-write* (subpath "/dev"))',
];
const ONLY_THIS_MACHINE = ['(deny network-outbound)', '(allow network-outbound (remote ip "localhost:*"))'];

/**
 * The sandbox-exec command line. Its last matching rule wins. Paths are parameters, so that none can change the
 * profile.
 */
export function seatbelt(pathRules: PathRule[], network: boolean): string[] {
  const rules = pathRules.flatMap(({ writable, hidden }, index) => [
    `(${writable ? 'allow' : 'deny'} file-write* (subpath (param "PATH_${index}")))`,
    `(deny file-write-unlink (literal (param "PATH_${index}")))`,
    // Only the data, so that a path can still lead through a hidden folder to one that is shown.
    `(${hidden ? 'deny' : 'allow'} file-read-data (subpath (param "PATH_${index}")))`,
  ]);
  const profile = [...FILES, ...rules, ...(network ? [] : ONLY_THIS_MACHINE)].join('\n');
  return [SEATBELT, '-p', profile, ...pathRules.map(({ path }, index) => `-DPATH_${index}=${path}`), '--'];
}
