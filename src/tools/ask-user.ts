import { z } from 'zod';
import { defineTool } from './tool';

export const askUser = defineTool({
  name: 'AskUser',
  description: 'Ask the user a question and wait for the answer. Only for what you cannot sensibly assume.',
  schema: z.object({ question: z.string().min(1), options: z.array(z.string()).optional() }),
  prepare: ({ question, options = [] }, { team }) => ({
    label: 'asking you',
    repeatable: true,
    onlyAsks: true,
    run: async () => ({ text: await team.askUser(question, options) }),
  }),
});
