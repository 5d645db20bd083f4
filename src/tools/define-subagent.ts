import * as z from 'zod';
import { toolsNamed } from '../definitions/rules/tool-spellings';
import { Refusal } from '../protocol/errors';
import { grantedToolName, TOOL_NAMES } from '../protocol/tools/tool-names';
import { defineTool } from './tool';

const NAME = /^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/u;
const GIVABLE: string[] = TOOL_NAMES.filter((name) => name !== 'AskUser' && name !== 'SubmitResult');

export const defineSubagent = defineTool({
  name: 'DefineSubagent',
  description:
    'Define a new kind of agent for the rest of the run. This starts nobody and costs no budget: ' +
    'pass its name as `agent` to DelegateTask, in this reply or later.',
  schema: z.object({
    name: z.string().refine((name) => NAME.test(name), 'Use up to 64 letters, digits and hyphens'),
    description: z.string().min(1).describe('When to use it'),
    prompt: z.string().min(1).describe('Its system prompt: role, standards, way of working'),
    tools: z.array(z.string()).optional().describe('Such as Read, Glob, Grep, Write, Edit, Bash. All by default'),
    model: z.string().optional().describe('fast, strong or provider/model. Yours by default'),
    max_turns: z.int().positive().optional(),
  }),
  aliases: { prompt: ['system_prompt', 'instructions'] },
  prepare({ name, description, prompt, tools, model, max_turns: maxTurns }, { team }) {
    const chosen = tools ? [...new Set(tools.flatMap(knownTools))] : [...GIVABLE, 'mcp__*'];
    return {
      label: `defining ${name}`,
      run() {
        team.define({
          name,
          description,
          prompt,
          tools: chosen,
          model,
          maxTurns,
          mode: 'subagent',
          rules: [],
          source: 'run',
        });
        return { text: `Defined ${name}. Start one with DelegateTask.` };
      },
    };
  },
});

function knownTools(spelling: string): readonly string[] {
  const name = spelling.startsWith('mcp__') ? spelling : grantedToolName(spelling);
  const names = name ? [name] : toolsNamed(spelling).filter((one) => GIVABLE.includes(one));
  if (names.length === 0) throw new Refusal(`There is no tool ${spelling}. Choose from: ${GIVABLE.join(', ')}.`);
  return names;
}
