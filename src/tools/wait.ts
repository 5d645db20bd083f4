import * as z from 'zod';
import { defineTool } from './tool';

export const wait = defineTool({
  name: 'Wait',
  description: 'End your turn until your team has results. Call it right after you have delegated.',
  schema: z.object({}),
  // Results wake the agent whenever they come, and from whomever.
  harmless: [
    ...['timeout', 'timeout_ms', 'timeout_seconds', 'seconds', 'duration', 'duration_ms', 'time', 'ms', 'block'],
    ...['id', 'ids', 'agent', 'agents', 'agent_id', 'agent_ids', 'task_id', 'task_ids', 'name', 'names'],
  ],
  prepare: (_, { team }) => ({ label: 'waiting', repeatable: true, run: () => team.wait() }),
});
