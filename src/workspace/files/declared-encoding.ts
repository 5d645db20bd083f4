import path from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { foldersAbove, repositoryTop, syncStatOf, toPosix } from '../paths/paths';
import { readText } from './read-text';

const LARGEST_SETTINGS = 2 ** 20;
const LONGEST_PATTERN = 1024;
const ATTRIBUTE = 'working-tree-encoding';
const SETTING = 'files.encoding';
const Settings = z.record(z.string(), z.unknown());

export interface Declared {
  /** The encoding's name, as the declaration spells it. */
  name: string;
  /** What declares the encoding, for a message. */
  source: string;
}

/** What `.gitattributes` says of a file's encoding, or else `.editorconfig`. */
export function projectEncoding(file: string): Declared | undefined {
  return fromAttributes(file) ?? fromEditorConfig(file);
}

/** The files that can declare an encoding, from the folder that they hold for. */
export const DECLARING_FILES = ['.editorconfig', '.gitattributes', '.vscode/settings.json', '.git/info/attributes'];

/** Whether one of `DECLARING_FILES` may declare an encoding other than UTF-8. It errs towards yes. */
export function mayDeclareOther(file: string): boolean {
  return /(?:charset\s*=|working-tree-encoding=|files\.encoding"\s*:)(?![\s"]*(?:utf-?8|unset))/i.test(textOf(file));
}

/** The `files.encoding` of the project's VS Code settings, for a host that is not VS Code. */
export async function settingsEncoding(file: string): Promise<Declared | undefined> {
  for (const folder of foldersInRepository(file)) {
    const text = textOf(path.join(folder, '.vscode', 'settings.json'));
    if (!text.includes(SETTING)) continue;
    const { parse } = await import('jsonc-parser');
    const settings = Settings.safeParse(parse(text)).data ?? {};
    // Only VS Code knows a file's language.
    if (Object.values(settings).some((value) => Settings.safeParse(value).data?.[SETTING])) return undefined;
    const name = settings[SETTING];
    if (typeof name === 'string') return { name, source: '.vscode/settings.json' };
  }
  return undefined;
}

/** Parses .gitattributes directly: `git check-attr` would be a process for each write, and needs a repository. */
function fromAttributes(file: string): Declared | undefined {
  const folders = foldersInRepository(file).reverse();
  const sources = folders.map((folder) => ({ folder, text: textOf(path.join(folder, '.gitattributes')) }));
  const [top = ''] = folders;
  sources.push({ folder: top, text: textOf(path.join(top, '.git', 'info', 'attributes')) });
  if (!sources.some(({ text }) => text.includes(ATTRIBUTE))) return undefined;

  // The value of each macro that has one. The empty one unsets the attribute.
  const macros = new Map<string, string | undefined>();
  const valueOf = (word: string) =>
    word.replace(/^[-!]|=.*/g, '') === ATTRIBUTE ? (word.split('=')[1] ?? '') : macros.get(word);
  let name: string | undefined;
  for (const { folder, text } of sources) {
    for (const line of text.split('\n')) {
      const [, quoted, bare, words = ''] = /^\s*(?:"((?:[^"\\]|\\.)*)"|([^\s#]\S*))\s+(.*)/.exec(line) ?? [];
      const pattern = quoted ?? bare ?? '';
      const value = words
        .split(/\s+/)
        .map(valueOf)
        .findLast((one) => one !== undefined);
      if (pattern.startsWith('[attr]')) macros.set(pattern.slice('[attr]'.length), value);
      else if (value !== undefined && matches(pattern.replace(/[{}]/g, '\\$&'), folder, file)) name = value;
    }
  }
  return name ? { name, source: '.gitattributes' } : undefined;
}

/** Parses .editorconfig directly: its library needs a WebAssembly parser, and a later Node than Swarm does. */
function fromEditorConfig(file: string): Declared | undefined {
  for (const folder of foldersAbove(file)) {
    let [section, name]: (string | undefined)[] = [];
    let isRoot = false;
    for (const line of textOf(path.join(folder, '.editorconfig')).split(/[\r\n]/)) {
      section = /^\[(.*)\]/.exec(line.trim())?.[1] ?? section;
      const [, key, value] = /^(root|charset)\s*=\s*"?([^\s"#;]+)/.exec(line.trim().toLowerCase()) ?? [];
      if (key === 'root' && section === undefined) isRoot = value === 'true';
      if (key === 'charset' && section && matches(editorConfigGlob(section), folder, file)) name = value;
    }
    // The format leaves the mark open for UTF-16, and few programs can read that without one.
    if (name && name !== 'unset') return { name: name.replace(/^utf-16.e$/, '$&-bom'), source: '.editorconfig' };
    if (name || isRoot) break;
  }
  return undefined;
}

/** In .editorconfig, `**` crosses folders even within a name, as in `lib/**.js`. */
function editorConfigGlob(section: string): string {
  return section.replace(/(?<=[^/])\*\*|\*\*(?=[^/])/g, '{*,*/**/*}');
}

/** In .editorconfig and .gitattributes, a pattern without a slash matches at any depth. */
function matches(pattern: string, folder: string, file: string): boolean {
  if (pattern.length > LONGEST_PATTERN) return false;
  const glob = (pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`).replace(/[()|]/g, '\\$&');
  const options = { dot: true, noext: true, nonegate: true, posix: true };
  return glob !== '' && picomatch.isMatch(toPosix(path.relative(folder, file)), glob, options);
}

function foldersInRepository(file: string): string[] {
  const folders = foldersAbove(file);
  const top = repositoryTop(path.dirname(file));
  return top ? folders.slice(0, folders.indexOf(top) + 1) : folders;
}

/** A settings file's text. Empty for one that is missing, too large or unreadable. */
function textOf(file: string): string {
  const stats = syncStatOf(file);
  try {
    return stats?.isFile() && stats.size <= LARGEST_SETTINGS ? readText(file, { lossy: true }) : '';
  } catch {
    return '';
  }
}
