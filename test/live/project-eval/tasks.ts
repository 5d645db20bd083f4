import path from 'node:path';
import { gitFolders } from '../../../src/workspace/sandbox/path-rules';
import { SandboxSettings, whyNoSandbox } from '../../../src/workspace/sandbox/sandbox';
import type { Task } from '../task';
import { copyStart, loadProjects, type Project } from './dataset';
import { runHiddenTests, type Surroundings } from './hidden-tests';
import type { Installer } from './python';

/** One task for each project of the dataset. No agent can read the dataset, or `alsoHidden`. */
export function projectTasks(dataset: string, install: Installer, alsoHidden: string[] = []): Task[] {
  const cause = whyNoSandbox(SandboxSettings.parse({}), process.env);
  if (cause) throw new Error(`Only the sandbox can hide the projects' tests and solutions. ${cause}`);
  return loadProjects(dataset).map((project) => projectTask(project, install, [path.resolve(dataset), ...alsoHidden]));
}

function projectTask(project: Project, install: Installer, secrets: string[]): Task {
  let surroundings: Surroundings;
  let counted: string[] | undefined;
  return {
    name: project.name,
    group: 'projects',
    prompt: promptFor(project),
    budget: 10,
    minutes: 60,
    tokens: 20_000_000,
    async prepare(scratch) {
      // Beside the project folder, where the sandbox holds it read-only.
      const environment = path.join(scratch.root, 'environment');
      const copies = await install(project, environment);
      const history = (await gitFolders(project.folder, process.env))?.common;
      surroundings = {
        variables: {
          ...project.env_vars,
          PATH: path.join(environment, 'bin') + path.delimiter + process.env.PATH,
          PYTHONPATH: '.',
        },
        // With no network, nobody can download the original. The file tools need approval outside the project.
        config: {
          sandbox: { network: false, hidden: [...secrets, ...copies, ...(history ? [history] : [])] },
          permission: { webfetch: 'deny' },
        },
      };
      counted ??= await testsThatCount(project, surroundings);
      copyStart(project, scratch.folder);
      scratch.write({ '.gitignore': '__pycache__/\n*.egg-info/\n.coverage\n' });
      Object.assign(scratch.env, surroundings.variables);
      return surroundings.config;
    },
    async judge(scratch) {
      const { passed } = await runHiddenTests(project, surroundings, scratch.folder);
      const tests = { passed: counted.filter((id) => passed.has(id)).length, total: counted.length };
      return { checks: { 'every hidden test passes': tests.passed === tests.total }, tests };
    },
  };
}

/** Those that the reference solution passes on this machine, and that do not pass with no code at all. */
async function testsThatCount(project: Project, surroundings: Surroundings): Promise<string[]> {
  const reference = await runHiddenTests(project, surroundings, project.folder);
  const free = (await runHiddenTests(project, surroundings)).passed;
  const counted = [...reference.passed].filter((id) => !free.has(id));
  if (counted.length === 0) throw new Error(`${project.name}'s own solution passes no test here:\n${reference.output}`);
  return counted;
}

function promptFor({ PRD, architecture_design, UML, source_code, check_tests }: Project): string {
  return `Implement the Python package that ${PRD} describes, in the folder ${source_code}/.
Keep to the files, names and interfaces in ${[architecture_design, ...UML].join(', ')}.
Its dependencies are installed, and there is no network. Write the code yourself: use no other copy of the package.
\`python -m pytest ${check_tests}\` runs a few sample tests. A larger set, which you cannot see, will judge ${source_code}/ alone.`;
}
