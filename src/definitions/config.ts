import { z } from 'zod';
import { ModelSettings } from '../models/settings';
import { MODES } from '../protocol/rules';

/** One schema for every layer. A cap of 0 is no cap. */
export const Config = z.object({
  ...ModelSettings.shape,
  mode: z.enum(MODES).default('ask'),
  budget: z.int().nonnegative().default(10),
  max_cost: z.number().nonnegative().default(10),
  max_tokens: z.int().nonnegative().default(20_000_000),
});
export type Config = z.infer<typeof Config>;
export type ConfigLayer = z.input<typeof Config>;
