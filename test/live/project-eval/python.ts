import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import type { Project } from './dataset';

/** Installs a project's dependencies in `folder`, with their programs in its `bin`. Returns the paths to hide. */
export type Installer = (project: Project, folder: string) => Promise<string[]>;

/** The benchmark's own versions, whatever a project pins. Two projects import what later setuptools dropped. */
const TEST_TOOLS = [
  'pytest==8.4.2',
  'pytest-timeout==2.4.0',
  'pytest-json-report==1.5.0',
  'pytest-cov==4.1.0',
  'setuptools<81',
];

const PROVIDERS = `import importlib.metadata, sys
print(*importlib.metadata.packages_distributions().get(sys.argv[1], []), sep='\\n')`;

const COPIES = `import os, sys
print(*(os.path.join(folder, sys.argv[1]) for folder in sys.path if folder), sep='\\n')`;

async function linesOf(program: string, ...args: string[]): Promise<string[]> {
  const { stdout } = await promisify(execFile)(program, args, { maxBuffer: Infinity });
  return stdout.split('\n').filter(Boolean);
}

/** A virtual environment that has all that the project needs, and never the original package. */
export function pythonEnvironment(python: string): Installer {
  return async ({ folder: project, dependencies, source_code: name }, folder) => {
    const own = path.join(folder, 'bin/python');
    const pip = (...args: string[]) => linesOf(own, '-m', 'pip', ...args);
    await linesOf(python, '-m', 'venv', folder);
    await pip('install', '-r', path.join(project, dependencies));
    await pip('install', ...TEST_TOOLS);
    // One of its own development tools may depend on it.
    for (const original of await linesOf(own, '-I', '-c', PROVIDERS, name)) await pip('uninstall', '-y', original);

    const interpreters = await linesOf('sh', '-c', 'which -a python python3; true');
    const copies = await Promise.all(
      [python, ...interpreters].map((one) => linesOf(one, '-c', COPIES, name).catch(() => [])),
    );
    return [...copies.flat(), ...(await pip('cache', 'dir').catch(() => []))];
  };
}
