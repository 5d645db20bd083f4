import { expect, test } from 'vitest';
import { bash, cast, isAlive, NO_SANDBOX, pidIn } from '../support/acting';

const SLEEPER = `sh -c 'trap "" TERM; echo $$ > pid; exec sleep 60'`;

test.runIf(process.platform === 'linux').each([
  ['in a pipe under timeout', `timeout 60 ${SLEEPER} | cat`],
  ['left behind under timeout', `timeout 60 ${SLEEPER} &`],
  ['detached from a parent that waits', `setsid ${SLEEPER} & wait`],
])('a stop ends a process that is %s, and so has left its group', async (_, command) => {
  const { run, path } = await cast({ root: [bash(command)] }, { config: NO_SANDBOX, mode: 'auto' });
  const pid = await pidIn(path('pid'));
  await run.send({ type: 'stop' });
  expect(isAlive(pid)).toBe(false);
});
