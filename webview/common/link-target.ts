export type LinkTarget = { url: string } | { path: string; line?: number };

const FILE_NAME =
  /^(?:[\p{L}\d_@.:~-]*[/\\][\p{L}\d_@./\\[\]-]*\.[a-z]\w{0,7}|[\p{L}\d_.-]+\.(?:[cm]?[jt]sx?|json|md|ya?ml|toml|html|s?css|py|go|rs|rb|java|kt|swift|cs|cpp|c|h|php|sh|sql|txt|vue|svelte))(?::\d+){0,2}$/u;
const LONGEST_FILE_NAME = 260;

/** What a link in untrusted text may open: a web address or a local file, and never a `command:` or other scheme. */
export function linkTarget(href: string): LinkTarget | undefined {
  if (/^https?:\/\//i.test(href)) return { url: href };
  const [, path = '', line] = /^([^#]*?)(?:(?::|#L)(\d+)(?:[:-]L?\d+)?|#.*)?$/.exec(href) ?? [];
  const hasScheme = path.replace(/^[a-z]:[/\\]/i, '').includes(':');
  // On Windows, merely opening //host/share signs in to that host.
  const isRemote = /^[/\\]{2}/.test(path);
  return path && !hasScheme && !isRemote ? { path, line: line ? Number(line) : undefined } : undefined;
}

/** Whether a code span such as `api/rooms.go:12` names a file. */
export function looksLikeFile(code: string): boolean {
  return code.length <= LONGEST_FILE_NAME && FILE_NAME.test(code);
}
