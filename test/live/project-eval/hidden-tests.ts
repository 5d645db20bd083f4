import { cpSync, existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { loadProject } from '../../../src/definitions/project';
import { runCommand } from '../../../src/exec/run-command';
import { makeScratch } from '../../support/scratch';
import { copyStart, type Project } from './dataset';

/** What the agents and the tests both run in. */
export interface Surroundings {
  variables: Record<string, string>;
  config: object;
}

const MINUTES = 30;
/** A test that hangs costs only itself, and pytest stops in time to write its report. */
const OPTIONS = `--continue-on-collection-errors --no-cov --timeout=60 --session-timeout=${(MINUTES - 2) * 60}`;

/**
 * Runs the hidden tests on the source folder in `solution`, or on the bare start. Nothing else of the solution's is
 * taken, so no conftest.py or pytest.ini of its own can change what counts as a pass.
 */
export async function runHiddenTests(project: Project, { variables, config }: Surroundings, solution?: string) {
  const { source_code, unit_tests, unit_test_script } = project;
  const scratch = makeScratch({ '~/.swarm/config.yaml': JSON.stringify(config) });
  try {
    const { folder } = scratch;
    copyStart(project, folder);
    if (solution && existsSync(path.join(solution, source_code))) {
      rmSync(scratch.path(source_code), { recursive: true });
      // A link is followed only in the sandbox, where the dataset is hidden.
      cpSync(path.join(solution, source_code), scratch.path(source_code), { recursive: true, verbatimSymlinks: true });
    }
    cpSync(path.join(project.folder, unit_tests), scratch.path(unit_tests), { recursive: true });

    const env = { ...scratch.env, ...variables, PYTHONPATH: folder, PYTHONHASHSEED: '0', PYTEST_ADDOPTS: OPTIONS };
    const loaded = loadProject({ folder, env });
    // One project misspells its tests' folder.
    const command = unit_test_script.replace(/\S+$/, unit_tests);
    const request = { command, cwd: folder, timeout: MINUTES * 60_000, confined: true };
    const { output } = await runCommand({ folder, env, project: () => loaded }, request);

    const report = /--json-report-file=(\S+)/.exec(command)[1];
    const tests: { nodeid: string; outcome: string }[] = scratch.exists(report)
      ? JSON.parse(scratch.read(report)).tests
      : [];
    return { passed: new Set(tests.filter(({ outcome }) => outcome === 'passed').map(({ nodeid }) => nodeid)), output };
  } finally {
    scratch.remove();
  }
}
