import { spawnSync } from 'node:child_process';
import type { RunEvent } from '../../src/protocol/events';
import type { Files, Scratch } from '../support/scratch';
import type { Task, Verdict } from './task';

export interface SmallTask extends Pick<Task, 'name' | 'group' | 'prompt' | 'needsStrongModel'> {
  budget?: number;
  files?: Files;
  check: (scratch: Scratch, events: RunEvent[]) => Verdict['checks'];
}

const PROJECT = {
  '.gitignore': 'node_modules/\n',
  'README.md': '# Toolbox\n\nSmall programs in plain Node, with no dependencies.\n',
  'package.json': `${JSON.stringify({ name: 'toolbox', private: true, type: 'module', scripts: { test: 'node --test' } }, null, 2)}\n`,
};

export function smallTask({ files, check, budget = 3, ...rest }: SmallTask): Task {
  return {
    ...rest,
    budget,
    minutes: 10,
    tokens: 2_000_000,
    prepare: async (scratch) => void scratch.write({ ...PROJECT, ...files }),
    judge: async (scratch, events) => ({ checks: check(scratch, events) }),
  };
}

/** What Node prints in the project folder, or undefined if it fails. */
export function printed({ folder, env }: Scratch, ...args: string[]): string | undefined {
  // Not the run's own environment, which holds the provider's key.
  const { PATH, HOME, SystemRoot, TMPDIR } = env;
  const options = { cwd: folder, env: { PATH, HOME, SystemRoot, TMPDIR }, timeout: 30_000, encoding: 'utf8' } as const;
  const { status, stdout } = spawnSync(process.execPath, args, options);
  return status === 0 ? stdout.trim() : undefined;
}

export const node = (scratch: Scratch, ...args: string[]) => printed(scratch, ...args) !== undefined;
export const holds = (scratch: Scratch, code: string) => node(scratch, '--input-type=module', '-e', code);
export const textOf = (scratch: Scratch, name: string) => (scratch.exists(name) ? scratch.read(name) : '');
