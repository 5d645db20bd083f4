import { isSecretFile } from './secret-files';

const DIFF_HEADER = /^(?:diff --\w+ .*?"?(?:\w\/)?([^\s"]+)"?|(?:---|\+\+\+) "?(?:\w\/)?([^\t"]+)"?(?:\t.*)?)$/;
/** `FILE:TEXT` from a search, perhaps with a revision before it and a line number in it. */
const SEARCH_HIT = /^(?:[\w~^@{}/.-]{1,200}:)??([^\s:]{1,500}):(?:\d+:)?(?=(?:export |\/\/\S{1,200}:)?[\w.-]+=)/;
const CHANGED_SETTING = /^[-+]((?:export )?(\w+)=[^\s()[\]]+)$/;

/**
 * The lines that a diff or a search quotes from secret files, by file. They hold what no file on disk may have any
 * more, such as the value before an edit. `isKnownName` tells a secret's line when a filter has dropped the header.
 */
export function quotedFiles(output: string, isKnownName: (name: string) => boolean): Map<string, string[]> {
  const quoted = new Map<string, string[]>();
  const add = (file: string, line: string) => {
    const lines = quoted.get(file) ?? [];
    lines.push(line);
    quoted.set(file, lines);
  };
  let inDiff: { file: string; isSecret: boolean } | undefined;
  for (const line of output.split(/\r?\n/)) {
    const [, named, marked] = (line.length < 1000 && DIFF_HEADER.exec(line)) || [];
    const file = named ?? marked;
    if (file) {
      if (file !== '/dev/null') inDiff = { file, isSecret: isSecretFile(file) };
      continue;
    }
    if (inDiff && !/^[-+ @\\]|^(?:index|new|old|deleted|similarity|rename) |^$/.test(line)) inDiff.isSecret = false;
    if (inDiff?.isSecret && /^[-+ ]/.test(line)) add(inDiff.file, line.slice(1));
    const [start, searched] = SEARCH_HIT.exec(line) ?? [];
    if (start && searched && isSecretFile(searched)) add(searched, line.slice(start.length));
    const [, setting, name] = (!inDiff && CHANGED_SETTING.exec(line)) || [];
    if (setting && name && isKnownName(name)) add('.env', setting);
  }
  return quoted;
}
