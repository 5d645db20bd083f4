import { z } from 'zod';

/** The configuration keys that are about models. `providers` is only ever read from the user's own layers. */
export const ModelSettings = z.object({
  model: z.string().optional(),
  fast_model: z.string().optional(),
  strong_model: z.string().optional(),
  concurrency: z.int().positive().default(32),
  providers: z.record(z.string(), z.object({ base_url: z.url().optional() })).default({}),
});
export type ModelSettings = z.infer<typeof ModelSettings>;
