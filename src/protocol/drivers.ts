/** Clients that take a run's result themselves, each with what a user is told who tries to go on without it. */
export const DRIVERS = {
  backlog: 'is a backlog stage. Go on from the Backlog view, or with `swarm backlog`.',
};

export type Driver = keyof typeof DRIVERS;
