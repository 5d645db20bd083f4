// CodeProjectEval, as laid out in datasets/CodeProjectEval of github.com/Flitternie/CoCoder.
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { isInside, toPosix } from '../../../src/workspace/paths/paths';

const Config = z.object({
  PRD: z.string(),
  UML: z.array(z.string()),
  architecture_design: z.string(),
  dependencies: z.string(),
  /** The solution's folder. */
  source_code: z.string().min(1),
  /** The hidden tests. */
  unit_tests: z.string().min(1),
  unit_test_script: z.string().includes('--json-report-file='),
  /** A few tests that the benchmark means its agents to see. */
  check_tests: z.string().min(1),
  usage_examples: z.union([z.string(), z.array(z.string())]),
  env_vars: z.record(z.string(), z.string()).default({}),
});

export type Project = z.infer<typeof Config> & { name: string; folder: string };

/** Data and generated code among the solutions, which the benchmark gives to its agents. */
const GIVEN_CODE = /\/migrations\/[^/]+\.py$|^zxcvbn\/(?:frequency_lists|adjacency_graphs)\.py$/;

export function loadProjects(dataset: string): Project[] {
  const projects = readdirSync(dataset).flatMap((name) => {
    const folder = path.resolve(dataset, name);
    const file = path.join(folder, 'config.json');
    if (!existsSync(file)) return [];
    const { data, error } = Config.safeParse(JSON.parse(readFileSync(file, 'utf8')));
    if (error) throw new Error(`${file} is not a CodeProjectEval project:\n${z.prettifyError(error)}`);
    return { ...data, name, folder };
  });
  if (projects.length === 0) throw new Error(`${dataset} holds no projects. Name the folder datasets/CodeProjectEval.`);
  return projects;
}

/** Copies what agents start from: the documents, the data and the examples, and no other code. */
export function copyStart(project: Project, target: string): void {
  const { folder, name, source_code, unit_tests, check_tests, usage_examples } = project;
  const holds = (part: string, file: string) => isInside(path.join(folder, part), file);
  const whole = [check_tests, usage_examples].flat().filter(Boolean);
  const isGiven = (file: string) => {
    if (['config.json', unit_tests].some((part) => holds(part, file)) || file.endsWith('__pycache__')) return false;
    const isCode = /\.py[ci]?$/.test(file) && !GIVEN_CODE.test(toPosix(path.relative(folder, file)));
    return !lstatSync(file).isSymbolicLink() && (!isCode || whole.some((part) => holds(part, file)));
  };
  cpSync(folder, target, { recursive: true, filter: isGiven });
  mkdirSync(path.join(target, source_code), { recursive: true });

  // The benchmark runs `pip install -e .` on these, and their code looks up what that leaves.
  if (['pyproject.toml', 'setup.py'].some((file) => existsSync(path.join(folder, file)))) {
    mkdirSync(path.join(target, `${name}.egg-info`), { recursive: true });
    writeFileSync(
      path.join(target, `${name}.egg-info/PKG-INFO`),
      `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0.0\n`,
    );
  }
}
