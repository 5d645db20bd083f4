import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { openStageLog } from '../../../src/exec/stages/stage-log';
import { scratchFor } from '../../support/harness';

const files = {
  'test.sh': 'echo out "$@"; echo err >&2; exit ${CODE:-3}',
  'build.sh': 'exit 2',
  'a/test.sh': 'exit 4',
  'b/test.sh': 'exit 0',
  'loud-test.sh': 'exec yes',
  'input-test.sh': 'cat; exit 5',
};

test.each([
  ['sh test.sh', [3]],
  ['sh test.sh 2>&1 | tail -5', [3]],
  ['sh test.sh 2>&1 | tail -1 | cat; echo "${PIPESTATUS[@]} $?"', [3]],
  ['sh test.sh; echo "done $? ${PIPESTATUS[@]}"', [3]],
  ['sh test.sh last; echo "$_"; CODE=0 sh test.sh other; echo "$_"', [3, 0]],
  ['false; sh test.sh $? || true', [3]],
  ['(sh test.sh) | cat', [3]],
  ['(cd a && sh test.sh 2>&1 | tail); echo done', [4]],
  ['cd a && sh test.sh >log 2>&1 && echo passed', [4]],
  ['cd none 2>/dev/null && sh test.sh; true', []],
  ['set -e; sh test.sh; echo after', [3]],
  ['set -e; sh test.sh | cat; echo after', [3]],
  ['set -e; echo | sh test.sh; echo after', [3]],
  ['set -euo pipefail; sh test.sh | cat; echo after', [3]],
  ['(set -e; sh test.sh; echo after) 2>&1 | cat', [3]],
  ['set -x; sh test.sh; echo "$?"', [3]],
  ['set -ex; sh test.sh; echo after', [3]],
  [`trap 'echo "exit $?"' EXIT; trap 'echo "error $?"' ERR; sh test.sh >log; sh test.sh | cat; echo after`, [3, 3]],
  [`set -E; trap 'echo "error $?"' ERR; sh test.sh; sh test.sh | cat; echo after`, [3, 3]],
  [`trap 'echo "$BASH_COMMAND"' ERR; sh test.sh; echo after`, [3]],
  ['if sh test.sh; then echo yes; else echo "no $?"; fi', [3]],
  ['! sh test.sh; echo $?', []],
  ['out=$(sh test.sh 2>&1); echo "$? $out"', [3]],
  ['echo "`sh test.sh`"', []],
  ['for d in a b; do (cd $d && sh test.sh); done', [4, 0]],
  ['for f in a b; do sh $f/test.sh; done', [4]],
  ['sh loud-test.sh | head -1', [141]],
  ['sh input-test.sh <<EOF | tail -1\né\ntwo\nEOF\necho after', [5]],
  ['sh input-test.sh <<< é; echo "😀"; sh test.sh # why\necho after', [5, 3]],
  ['sh test.sh >log more; cat log', [3]],
  ['sh test.sh \\\n  one |\n  cat', [3]],
  ['true\nno-such-test 2>&1 | cat\nno-such-test; true', [127, 127]],
  ['TIMEFORMAT=timed; time sh test.sh 2>&1 | cat', [3]],
  ['sh test.sh & wait', [3]],
  ['sh test.sh & wait $!', [3]],
  ['exec sh test.sh', [3]],
  ['run_test() { sh test.sh; echo in; }; set -e; run_test', [3, 3]],
  [`sh -c 'sh test.sh | cat'; bash -ec "sh test.sh; echo after"; true`, [3, 3, 3]],
  ['sh build.sh | cat; grep none build.sh; true', [2]],
  ['echo "npm test | tail"; cat <<EOF\nnpm test\nEOF', []],
])('%j does the same when recorded, and its stages give %j', async (line, codes) => {
  const { folder: cwd, env } = scratchFor(files);
  const run = (command: string) => {
    const { stdout, stderr, status } = spawnSync('bash', ['-c', command], {
      cwd,
      env,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    return { stdout, stderr, status };
  };
  const log = await openStageLog(line, { cwd, temp: cwd, marksRewrites: false });
  const recorded = run(log.command);
  expect(recorded).toEqual(run(line));
  expect((log.stages(recorded.status) ?? []).map(({ exitCode }) => exitCode)).toEqual(codes);
});
