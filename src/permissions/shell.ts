import path from 'node:path';
import { realPath } from '../workspace/paths';
import type { Access, CommandAccess } from './access';
import { effectsOf } from './known-commands';
import { parseShell, type Word } from './shell-syntax';

const WRAPPERS = new Set('timeout time nice nohup stdbuf command builtin exec env sudo doas xargs setsid'.split(' '));
const SHELLS = new Set(['bash', 'sh', 'zsh', 'dash']);
const STREAMS = /^\/dev\/(?:null|stdin|stdout|stderr|fd\/\d)$/;
const MOST_FOLDERS = 32;

/** Everything that a shell line would do, as far as its text tells. */
export async function shellAccesses(line: string, cwd: string): Promise<Access[]> {
  const accesses: Access[] = [];
  // A `cd` may fail or sit in a subshell, so a relative path is checked from every folder that it could start in.
  const folders = new Set([cwd]);

  const touch = (kind: 'read' | 'edit', word: Word) => {
    if (STREAMS.test(word.text) || !(word.literal || word.glob)) return;
    const via = kind === 'edit' ? 'write' : undefined;
    for (const folder of folders) accesses.push({ kind, via, path: realPath(folder, word.text) });
  };

  const addCommand = async (assignments: string[], words: Word[]) => {
    const inner = unwrap(words);
    const [name, ...args] = inner;
    const program = path.posix.basename(name?.text ?? '');
    const effects = effectsOf(program, args);
    const plain = assignments.length === 0 && inner === words && program === name?.text;
    const script = scriptOf(program, args);
    const lost = program === 'cd' && (!args[0]?.literal || args[0].text.startsWith('-') || folders.size > MOST_FOLDERS);
    accesses.push({
      kind: 'bash',
      text: [...assignments, ...words.map(spell)].join(' '),
      disguises: disguisesOf(words),
      understood:
        Boolean(name && (name.literal || /^(?:\w+ |\w+=)/.test(name.text))) && !lost && script?.literal !== false,
      readOnly: plain && effects.readOnly && !lost,
    });
    if (program === 'cd' && !lost && args[0]) {
      const target = args[0].text;
      const next = [...folders].map((folder) => realPath(folder, target));
      for (const folder of next) accesses.push({ kind: 'read', path: folder });
      for (const folder of next) folders.add(folder);
      return;
    }
    for (const word of effects.reads) touch('read', word);
    for (const word of effects.writes) touch('edit', word);
    if (script?.literal) await addLine(script.text);
  };

  const addLine = async (text: string) => {
    for (const part of await parseShell(text)) {
      if (part.kind === 'command') await addCommand(part.assignments, part.words);
      else if (part.kind === 'unknown') accesses.push(notUnderstood(part.text));
      else if (part.target.literal) touch(part.writes ? 'edit' : 'read', part.target);
      else accesses.push(notUnderstood(`> ${part.target.text}`));
    }
  };

  await addLine(line);
  // A line with no command in it, such as a bare redirect, still needs the right to use the shell.
  return accesses.some((access) => access.kind === 'bash') ? accesses : [...accesses, notUnderstood(line)];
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
    const [name, ...args] = words.slice(start).map(spell);
    const program = path.posix.basename(name ?? '');
    while (program === 'git' && args[0]?.startsWith('-')) {
      args.splice(0, /^(?:-C|-c|--git-dir|--work-tree|--namespace)$/.test(args[0]) ? 2 : 1);
    }
    return [program, ...args].join(' ');
  });
}
