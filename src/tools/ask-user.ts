import * as z from 'zod';
import { isMap } from '../protocol/is-map';
import { defineTool, unlisted } from './tool';

/** Claude Code, Gemini CLI and opencode send several questions, whose options have descriptions. */
const Question = z.object({
  question: z.string().min(1),
  options: z
    .array(
      z.preprocess(
        (option) => (typeof option === 'string' ? { label: option } : option),
        z.object({ label: z.string(), description: z.string().optional() }),
      ),
    )
    .default([])
    .transform((options) =>
      options.map(({ label, description }) => (description ? `${label}: ${description}` : label)),
    ),
});

export const askUser = defineTool({
  name: 'AskUser',
  description: 'Ask the user a question and wait for the answer. Only for what you cannot sensibly assume.',
  schema: z.preprocess(
    withFirstQuestion,
    z.object({
      question: z.string().min(1),
      options: z.array(z.string()).optional(),
      questions: unlisted(z.array(Question)),
    }),
  ),
  // The user can always type an answer, with as many options in it as they like.
  harmless: ['header', 'multi_select', 'multiple'],
  prepare: ({ question, options = [], questions = [] }, context) => ({
    label: 'asking you',
    repeatable: true,
    onlyAsks: true,
    async run() {
      const answers: string[] = [];
      for (const one of [{ question, options }, ...questions]) {
        const answer = await context.askUser(one.question, one.options);
        answers.push(questions.length > 0 ? `${one.question}\n${answer}` : answer);
      }
      return { text: answers.join('\n\n') };
    },
  }),
});

function withFirstQuestion(input: unknown): unknown {
  if (!isMap(input) || 'question' in input || !Array.isArray(input.questions)) return input;
  return { ...Question.safeParse(input.questions[0]).data, questions: input.questions.slice(1) };
}
