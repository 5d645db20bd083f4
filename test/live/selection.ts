import { GROUPS, SIDES, sidesOf, type Side, type Task } from './task';

/** The attempts that the variables ask for. A task's sides follow each other, so that a cut-short run still compares. */
export function select(tasks: Task[], env: NodeJS.ProcessEnv): { task: Task; side: Side }[] {
  const sides = namesIn(env, 'SWARM_LIVE_SIDES', SIDES) ?? SIDES;
  const groups = GROUPS.filter((group) => tasks.some((task) => task.group === group));
  const names =
    namesIn(env, 'SWARM_LIVE_TASKS', [...groups, ...tasks.map(({ name }) => name)]) ??
    (groups.includes('projects') ? ['projects'] : groups);
  const isChosen = ({ name, group, needsStrongModel }: Task) =>
    names.includes(name) || (names.includes(group) && (!needsStrongModel || env.SWARM_LIVE_STRONG));
  const attempts = tasks
    .filter(isChosen)
    .flatMap((task) => sidesOf(task).flatMap((side) => (sides.includes(side) ? { task, side } : [])));
  if (attempts.length === 0) throw new Error('None of the chosen tasks runs on the chosen side.');
  return attempts;
}

function namesIn(env: NodeJS.ProcessEnv, variable: string, known: readonly string[]): string[] | undefined {
  const names = env[variable] ? env[variable].split(',').map((name) => name.trim()) : undefined;
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`${variable} has "${unknown}". Choose from: ${known.join(', ')}.`);
  return names;
}
