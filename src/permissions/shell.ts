import path from 'node:path';
import { realPath } from '../workspace/paths';
import type { Access, CommandAccess, PathAccess } from './access';
import { gitEffects, withoutGitOptions } from './git-commands';
import { effectsOf } from './known-commands';
import { expand, landings, namesPaths } from './shell-paths';
import { parseShell, type ShellPart, type Word } from './shell-syntax';

const WRAPPERS = new Set('timeout time nice nohup stdbuf command builtin exec env sudo doas xargs setsid'.split(' '));
const SHELLS = new Set(['bash', 'sh', 'zsh', 'dash']);
const STREAMS = /^\/dev\/(?:null|zero|u?random|stdin|stdout|stderr|fd\/\d)$/;
const MOST_FOLDERS = 32;

const real = (folder: string) => realPath(folder, folder);

/** Everything that a shell line would do, as far as its text tells. */
export async function shellAccesses(line: string, cwd: string): Promise<Access[]> {
  const accesses: Access[] = [];
  // A `cd` may fail or sit in a subshell, so a relative path is checked from every folder that it could start in.
  let visited = new Set([cwd]);
  let latest = visited;

  const touch = (kind: 'read' | 'edit', word: Word, surely: boolean, folder?: PathAccess['folder'], find = expand) => {
    if (STREAMS.test(word.text) || !namesPaths(word)) return;
    const via = kind === 'edit' ? 'write' : undefined;
    const readings = [...(surely ? latest : visited)].map((start) => find(real(start), word));
    for (const file of new Set(readings.flat())) {
      const uncertain = !readings.every((files) => files.includes(file));
      accesses.push({ kind, via, path: file, ...(uncertain && { uncertain }), ...(folder && { folder }) });
    }
  };

  const enter = (target: string, surely: boolean) => {
    // Bash takes `link/..` back to where the link is, and follows the link only if that fails.
    const readings = (folder: string) => [
      realPath(folder, target),
      ...(target.startsWith('~') ? [] : [path.resolve(folder, target)]),
    ];
    latest = new Set([...(surely ? latest : visited)].flatMap(readings));
    visited = new Set([...visited, ...latest]);
    for (const folder of new Set([...latest].map(real))) accesses.push({ kind: 'read', path: folder });
  };

  const addCommand = async (assignments: string[], words: Word[], surely: boolean) => {
    const inner = unwrap(words);
    const [name, ...args] = inner;
    const program = path.posix.basename(name?.text ?? '');
    const effects = program === 'git' ? gitEffects(args) : effectsOf(program, args);
    const plain = assignments.length === 0 && inner === words && program === name?.text;
    const script = scriptOf(program, args);
    const moves = program === 'cd' || program === 'pushd';
    const lost = moves && (!args[0]?.literal || args[0].text.startsWith('-') || visited.size > MOST_FOLDERS);
    accesses.push({
      kind: 'bash',
      text: [...assignments, ...words.map(spell)].join(' '),
      disguises: disguisesOf(words),
      understood: Boolean(name?.literal || name?.assigns) && !lost && script?.literal !== false,
      readOnly: plain && effects.readOnly && !lost,
    });
    if (moves && !lost && args[0]) return enter(args[0].text, surely);
    for (const word of effects.reads) touch('read', word, surely);
    const { writes, removes = [], sources = [] } = effects;
    const lands = sources.length > 0 && sources.every(namesPaths);
    for (const word of writes) {
      if (removes.includes(word)) touch('edit', word, surely, 'removes');
      else if (lands) touch('edit', word, surely, 'fills', (start) => landings(start, word, sources));
      else touch('edit', word, surely, program === 'mkdir' ? 'makes' : undefined);
    }
    if (script?.literal) await addLine(script.text, false);
  };

  const addLine = async (text: string, outermost: boolean) => {
    const { parts, isChain } = await parseShell(text);
    // In `cd a && b && c`, nothing runs unless the `cd` has worked.
    const surely = outermost && isChain && parts.every(keepsTrackOfFolder);
    for (const part of parts) {
      if (part.kind === 'command') await addCommand(part.assignments, part.words, surely);
      else if (part.kind === 'unknown') accesses.push(notUnderstood(part.text));
      else {
        touch(part.writes ? 'edit' : 'read', part.target, surely);
        if (!part.target.literal) accesses.push(notUnderstood(`> ${part.target.text}`));
      }
    }
  };

  await addLine(line, true);
  // A line with no command in it, such as a bare redirect, still needs the right to use the shell.
  return accesses.some((access) => access.kind === 'bash') ? accesses : [...accesses, notUnderstood(line)];
}

/** False for a command that may change folder in a way that does not last, or that cannot be followed. */
function keepsTrackOfFolder(part: ShellPart): boolean {
  if (part.kind !== 'command') return part.kind === 'redirect';
  const mentions = part.words.findLastIndex((word) => /\b(?:cd|pushd|popd)\b/.test(word.text));
  return mentions < 0 || (mentions === 0 && part.words[0]?.text === 'cd');
}

function notUnderstood(text: string): CommandAccess {
  return { kind: 'bash', text, disguises: [], understood: false, readOnly: false };
}

function spell({ text, literal }: Word): string {
  return !literal || /^[^\s'"$`;&|<>()\\*?]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** `sudo timeout 5 git push` is `git push`. */
function unwrap(words: Word[]): Word[] {
  if (!WRAPPERS.has(path.posix.basename(words[0]?.text ?? ''))) return words;
  const start = words.findIndex((word, index) => index > 0 && !/^(?:-|\d|\w+=|\{\})/.test(word.text));
  return start < 0 ? words : unwrap(words.slice(start));
}

/** The shell code that `bash -c` or `eval` will run. */
function scriptOf(program: string, args: Word[]): Word | undefined {
  if (program === 'eval') {
    return { text: args.map((word) => word.text).join(' '), literal: args.every((word) => word.literal) };
  }
  const flag = SHELLS.has(program) ? args.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word.text)) : -1;
  return flag < 0 ? undefined : args[flag + 1];
}

function disguisesOf(words: Word[]): string[] {
  // A wrapper's own options cannot all be known, so any later word may be the program.
  const wrapped = unwrap(words) !== words || words[0]?.text === 'find';
  const starts = wrapped ? [...words.keys()].slice(0, MOST_FOLDERS) : [0];
  return starts.map((start) => {
    const [name, ...args] = words.slice(start);
    const program = path.posix.basename(name ? spell(name) : '');
    return [program, ...(program === 'git' ? withoutGitOptions(args) : args).map(spell)].join(' ');
  });
}
