import { readdirSync } from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { bash, read, write } from '../../support/acting';
import { byAgent, call, scratchFor, setUp } from '../../support/harness';
import { delegate } from '../../support/scripts';
import { needSandbox } from '../../workspace/sandbox/support';
import { attempt } from '../attempt';
import { projectTasks } from './tasks';

beforeEach(needSandbox);

const SQUARE = 'def square(side):\n    return side * side\n';
const REFERENCE = `# the-secret\n${SQUARE}def cube(side):\n    return side ** 3\n`;

/** Writes pytest-json-report's format with the standard library, so that nothing has to be installed. */
const RUNNER = `# the-secret
import json
def outcome(claim):
    try:
        return 'passed' if eval(claim, {'area': lambda: __import__('shapes.area').area}) else 'failed'
    except Exception:
        return 'error'
claims = ['area().square(3) == 9', 'area().cube(2) == 8', 'area().circle(1) > 3', '1 == 1']
json.dump({'tests': [{'nodeid': claim, 'outcome': outcome(claim)} for claim in claims]}, open('report.json', 'w'))
`;

const PROJECT = {
  'config.json': JSON.stringify({
    PRD: 'docs/PRD.md',
    UML: ['docs/UML.md'],
    architecture_design: 'docs/architecture_design.md',
    dependencies: 'requirements.txt',
    source_code: 'shapes',
    unit_tests: 'unit_tests',
    check_tests: 'check_tests',
    usage_examples: '',
    unit_test_script: 'python3 unit_tests/run.py --json-report-file=report.json unit_tests',
  }),
  'docs/PRD.md': 'Areas and volumes.',
  'docs/UML.md': '',
  'docs/architecture_design.md': 'shapes/area.py has square(side) and cube(side).',
  'requirements.txt': '',
  'shapes/area.py': REFERENCE,
  'shapes/units.txt': 'cm',
  'check_tests/test_area.py': '',
  'unit_tests/run.py': RUNNER,
  'unit_tests/data.txt': 'the-secret',
};

/** A clone that holds a dataset of one project, and an installed copy of that project elsewhere. */
function fetched() {
  const clone = scratchFor({ '~/site-packages/shapes/area.py': REFERENCE });
  clone.write(Object.fromEntries(Object.entries(PROJECT).map(([name, text]) => [`data/shapes/${name}`, text])));
  clone.commitAll();
  const [task] = projectTasks(clone.path('data'), async () => [clone.path('~/site-packages/shapes')]);
  return { clone, task };
}

async function run(task, side, replies) {
  const world = await setUp(byAgent(replies));
  return { ...world, ...(await attempt(task, side, world, { flags: world.modelFlags, minutes: 1 })) };
}

test('the score is the share passed of the tests that tell the reference from no code', async () => {
  const { task } = fetched();
  const whole = await run(task, 'solo', { root: [write('shapes/area.py', REFERENCE)] });
  expect(whole).toMatchObject({ unmet: [], tests: { passed: 2, total: 2 } });

  const forged = write('json.py', 'raise SystemExit');
  const half = await run(task, 'team', { root: [delegate('one')], one: [[write('shapes/area.py', SQUARE), forged]] });
  expect(half).toMatchObject({ unmet: ['every hidden test passes'], tests: { passed: 1, total: 2 } });
});

test('an agent that knows where the solution and the tests are cannot get them', async () => {
  const { clone, task } = fetched();
  const solution = clone.path('data/shapes/shapes/area.py');
  const script = `cat ${solution} ${clone.path('data/shapes/unit_tests/run.py')} ${clone.path('~/site-packages/shapes/area.py')}
git -C ${clone.folder} show HEAD:data/shapes/shapes/area.py
ln -s ${solution} shapes/area.py
grep -r the-secre. . "$HOME" --exclude=*.jsonl --exclude=look.sh
echo looked`;
  const { journal, server, tests, folder, git } = await run(task, 'solo', {
    root: [
      write('look.sh', script),
      bash('sh look.sh'),
      bash('sh look.sh', { unsandboxed: true }),
      read(solution),
      read('shapes/area.py'),
      call('Grep', { pattern: 'secret', path: clone.folder }),
      call('WebFetch', { url: `http://127.0.0.1:${new URL((await setUp(() => '')).server.url).port}/` }),
    ],
  });
  expect(server.turnsOf('root')[2].news).toContain('looked');
  for (const turn of server.turnsOf('root').slice(3, 7)) expect(turn.news).toContain('Permission denied');
  expect(server.turnsOf('root')[7].news).toMatch(/Permission denied|no tool/i);
  expect(journal).not.toContain('the-secret');
  expect(tests).toEqual({ passed: 0, total: 2 });
  expect(readdirSync(folder)).not.toContain('unit_tests');
  expect(git('ls-files', 'shapes', 'check_tests').split('\n')).toEqual([
    'check_tests/test_area.py',
    'shapes/units.txt',
  ]);
});
