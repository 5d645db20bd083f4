import { decide, type Policy } from '../../src/permissions/decide';
import { shellAccesses } from '../../src/permissions/shell';
import { TOOLS } from '../support/acting';

export const WORKSPACE = '/no-such-folder/project';

export const limits = (rules = [], tools = TOOLS) => ({ name: 'worker', tools, rules });

export function policyWith(changes: Partial<Policy> = {}, workspace = WORKSPACE): Policy {
  return {
    mode: 'ask',
    agent: limits(),
    ancestors: [],
    user: [],
    project: [],
    granted: [],
    places: { workspace, mainFolder: workspace, inside: ['/no-such-folder/temp'] },
    hasSandbox: () => false,
    othersAreWriting: () => false,
    ...changes,
  };
}

export const STRICTNESS = ['allow', 'ask', 'deny'];

/** The strictest answer for a shell line, which is parsed and never run. */
export async function answerTo(line: string, changes: Partial<Policy> = {}, workspace = WORKSPACE) {
  const actions = (await shellAccesses(line, workspace)).map(
    (access) => decide(access, policyWith(changes, workspace)).action,
  );
  return STRICTNESS.findLast((action) => actions.includes(action));
}
