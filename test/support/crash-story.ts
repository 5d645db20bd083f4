import { expect } from 'vitest';
import { call, textOf, type Script, type Turn } from './model-server';
import type { Scratch } from './scratch';
import { bash, delegate, edit, read, write } from './scripts';

export const COMMAND_LOG = 'commands.log';

/** Agents that look before each step, and so finish wherever the run was interrupted. `teams` gives each lead's children. */
export function crashStory(teams: Record<string, string[]>) {
  const members = Object.values(teams).flat();
  const workers = members.filter((name) => !(name in teams));
  const filesOf = (worker: string) => [`${worker}.txt`, `${worker}.copy`];
  const wasInterrupted = (turn: Turn) => /interrupted/.test(turn.results.join());

  /** After an interrupted DelegateTask, a lead looks at who exists before it starts anyone. */
  const lead: Script = (turn) => {
    if (wasInterrupted(turn)) return call('ListAgents');
    const results = turn.body.messages.filter(({ role }) => role === 'tool').map(textOf);
    const missing = teams[turn.agent].filter((name) => !results.join('\n').includes(`${name} (a`));
    if (missing.length > 0) return missing.map((name) => delegate(name, { budget: teams[name]?.length ?? 0 }));
    return 'Everything that I was given is done.';
  };

  /** A worker writes a file, edits it and copies it by a command. */
  const work: Script = (turn) => {
    const [source, copy] = filesOf(turn.agent);
    const [seen, copied] = turn.results;
    if (copied === undefined || wasInterrupted(turn)) return [read(source), read(copy)];
    if (copied.includes('final')) return 'Done.';
    // Each command that the model asks for is unique, so a repeated line in the log means that the engine ran it twice.
    if (seen.includes('final')) return bash(`echo ${turn.agent}-${turn.step} >> ${COMMAND_LOG}; cp ${source} ${copy}`);
    return seen.includes('draft') ? edit(source, 'draft', 'final') : write(source, `draft by ${turn.agent}\n`);
  };

  return {
    script: ((turn) => (turn.agent in teams ? lead(turn) : work(turn))) as Script,
    budget: members.length,
    files: [COMMAND_LOG, ...workers.flatMap(filesOf)],
    /** The files are as a run without a crash leaves them, and no command ran twice. */
    expectFinished(folder: Scratch, where?: string) {
      for (const name of workers) {
        expect(filesOf(name).map(folder.read), where).toEqual(Array(2).fill(`final by ${name}\n`));
      }
      const commands = folder.read(COMMAND_LOG).trim().split('\n');
      expect(commands, where).toEqual([...new Set(commands)]);
    },
  };
}
