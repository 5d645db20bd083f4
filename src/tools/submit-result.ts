import * as z from 'zod';
import { AGENT_ROLES } from '../definitions/config/backlog-config';
import { Refusal } from '../protocol/errors';
import { joinSections } from '../protocol/text';
import type { ToolContext } from './context';
import { defineTool, unlisted, type Tool } from './tool';

/** With its receipt, a result has to fit in one comment, and GitHub's end at 65,536 characters. */
const MOST_CHARACTERS = 36_000;

const text = z.string().trim().min(1);

export const Proposal = z.object({
  title: text.max(200).transform((title) => title.replace(/\s+/g, ' ')),
  body: z.string().default('').describe('The scope, the acceptance criteria and the section of the plan.'),
  role: z
    .enum(['feature', ...AGENT_ROLES, 'gate'])
    .default('feature')
    .describe('`feature` goes through every stage. The others are one stage each.'),
  blocked_by: z.array(text).default([]).describe('IDs of existing tickets, or exact titles of others in this list.'),
});
export type Proposal = z.infer<typeof Proposal>;

/** Models also write a ticket the way that they have seen one: with a description and labels. */
const Ticket = Proposal.extend({
  role: z.preprocess((role) => (typeof role === 'string' ? role.replace(/^role:/, '') : role), Proposal.shape.role),
  description: unlisted(z.string()),
  labels: unlisted(z.array(z.string())),
}).transform(({ description, labels: _labels, ...ticket }): Proposal => {
  return { ...ticket, body: joinSections([...new Set([description, ticket.body])]) };
});

function withRoleOfLabels(given: unknown): unknown {
  const { data } = z.looseObject({ labels: z.array(z.string()) }).safeParse(given);
  return data ? { ...data, role: data.role ?? data.labels.find((label) => label.startsWith('role:')) } : given;
}

const Result = z.object({
  verdict: z.enum(['pass', 'fail', 'blocked']).describe('`blocked`: only a person or an outside change can help.'),
  summary: text.describe('Your whole result, in Markdown. Later stages see nothing else of your work.'),
  findings: z.array(text).default([]).describe('One confirmed defect each: where it is, and how to see it.'),
  assumptions: z.array(text.max(500)).max(20).default([]).describe('Product decisions that nobody has confirmed.'),
  tickets: z
    .array(z.preprocess(withRoleOfLabels, Ticket))
    .default([])
    .describe('Only when you were asked for tickets.'),
});
export type StageResult = z.infer<typeof Result>;

/** `receive` takes the result, or throws a `Refusal` that says what the agent must correct. */
export function submitResult(receive: (result: StageResult, context: ToolContext) => Promise<void>): Tool {
  return defineTool({
    name: 'SubmitResult',
    description: 'Hand in the result of your stage, which ends it. A stage without a result counts as not passed.',
    schema: Result,
    aliases: { blocked_by: ['depends_on', 'dependencies'] },
    prepare(result, context) {
      const size = JSON.stringify(result).length;
      if (size > MOST_CHARACTERS)
        throw new Refusal(`The result has ${size} characters, and ${MOST_CHARACTERS} is the most. Shorten it.`);
      return {
        label: `submitting: ${result.verdict}`,
        repeatable: true,
        async run() {
          await receive(result, context);
          return { text: 'Recorded.', ends: { status: 'done', text: `**${result.verdict}**\n\n${result.summary}` } };
        },
      };
    },
  });
}
