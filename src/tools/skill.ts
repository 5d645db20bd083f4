import * as z from 'zod';
import { expand, type SlashCommand } from '../definitions/agents/commands';
import { fitListing, rankByWords } from '../definitions/listing-search';
import { handleOf } from '../definitions/parse/spelling';
import { Refusal } from '../protocol/errors';
import { defineTool, type Tool } from './tool';

type Skills = ReadonlyMap<string, SlashCommand>;

const offered = (skills: Skills) => [...skills.values()].filter((skill) => skill.forModel);

/** Lists the skills' names and descriptions, for the tool's description. Empty when there is no skill to load. */
export function describeSkills(skills: Skills): string {
  return fitListing(offered(skills), 4000, 'Give a few words as `name` to search them.');
}

export function skillTool(skills: () => Skills): Tool {
  return defineTool({
    name: 'Skill',
    description: 'Load the instructions of a skill. Do so first whenever one of these fits your task.',
    schema: z.object({ name: z.string().min(1), arguments: z.string().optional() }),
    aliases: { name: ['skill', 'skill_name', 'command'], arguments: ['args'] },
    prepare({ name, arguments: typed = '' }) {
      const all = offered(skills());
      const skill =
        all.find((one) => one.name === handleOf(name)) ?? all.find((one) => one.fullName === handleOf(name));
      if (!skill) {
        const similar = fitListing(rankByWords(name, all), 2000, 'Use more exact words.');
        throw new Refusal(`There is no skill ${name}.${similar && ` These match:\n${similar}`}`);
      }
      return {
        label: `loading the skill ${skill.name}`,
        accesses: [{ kind: 'named', subject: 'skill', target: skill.name, free: true }],
        preview: () => ({ verb: 'load the skill', target: skill.name }),
        repeatable: true,
        run: () => ({ text: expand(skill, typed), skillFolder: skill.skillFolder }),
      };
    },
  });
}
