import type { Seen } from './service';

/**
 * Runs a night that ends as a kill would look to its services: a request takes effect, its answer is lost, and no
 * later request gets through. True when the night was cut off.
 */
export async function nightCutOff(world, services, isLast: (request: Seen) => boolean): Promise<boolean> {
  const backlog = await world.open({ autopilot: world.limits() });
  let isDead = false;
  for (const service of services) {
    service.before = () => (isDead ? { status: 503 } : undefined);
    service.after = (request: Seen) => {
      if (isDead || !isLast(request)) return false;
      backlog.stop();
      return (isDead = true);
    };
  }
  await backlog.runAutopilot();
  await backlog.close();
  for (const service of services) service.before = service.after = undefined;
  return isDead;
}
