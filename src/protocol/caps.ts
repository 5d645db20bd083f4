import type { Caps } from './events';
import { totalTokens, type Usage } from './usage';

/** Whether the usage has reached either cap. A cap of 0 is no cap. */
export function reachesCap(caps: Caps, usage: Usage): boolean {
  return reaches(caps.cost, usage.cost) || reaches(caps.tokens, totalTokens(usage));
}

/** The caps to offer at a pause. Only one that is reached doubles, and as often as it takes to leave room. */
export function raisedCaps(caps: Caps, usage: Usage): Caps {
  return { cost: raised(caps.cost, usage.cost), tokens: raised(caps.tokens, totalTokens(usage)) };
}

function reaches(cap: number, used: number): boolean {
  return cap > 0 && used >= cap;
}

function raised(cap: number, used: number): number {
  return reaches(cap, used) ? raised(cap * 2, used) : cap;
}
