import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAgent } from '../../../src/definitions/agents/read-agent';
import { Unreadable } from '../../../src/definitions/parse/problem';
import { scratchFor } from '../../support/harness';
import { file } from '../support';

const RESTRICTIONS = [
  'tools: Read, Grep',
  'tools: []',
  "tools: ['read', 'search']",
  'tools:\n  - Read\n  - Glob',
  'tools:\n  bash: false\n  write: false',
  'disallowedTools: Write, Edit, Bash',
  'disallowedTools:\n  - Bash\n  - Edit',
  'permission:\n  edit: deny\n  bash: deny',
  'permission: { edit: deny }',
  'permissionMode: plan',
  'readonly: true',
  'commandExecutionPolicy: off',
];
const DESCRIPTIONS = ['Checks things', 'Use when: it breaks', '"Quoted"', '|\n  Two\n  lines', 'Asks.\nuser: "Hi"'];

const agentFile = fc
  .tuple(fc.constantFrom(...RESTRICTIONS), fc.constantFrom(...DESCRIPTIONS))
  .chain(([restriction, description]) =>
    fc.shuffledSubarray(['name: checker', `description: ${description}`, restriction, 'model: opus'], { minLength: 4 }),
  )
  .map((lines) => file(lines.join('\n')));

// Deleting a restriction whole, or commenting it out with #, makes a valid file that means something else.
const STRAY = [...' \t\n:-"\'[]{},|>&*!@`x\u00a0\u200b', '\r\n', '\n---\n', '  '];
const damage = fc.oneof(
  fc.constant((text: string, at: number) => text.slice(0, at) + text.slice(at + 1)),
  fc.constant((text: string, at: number) => text.slice(0, at) + text[at + 1] + text[at] + text.slice(at + 2)),
  fc.constant((text: string, at: number) => text.slice(0, at) + text[at].toUpperCase() + text.slice(at + 1)),
  fc.constant((text: string, at: number) => text.slice(0, at)),
  fc.constantFrom(...STRAY).map((stray) => (text: string, at: number) => text.slice(0, at) + stray + text.slice(at)),
  fc
    .constantFrom(...STRAY)
    .map((stray) => (text: string, at: number) => text.slice(0, at) + stray + text.slice(at + 1)),
);

test('no damage to a header yields more tools', () => {
  const scratch = scratchFor();
  const toolsOf = (content: string) => {
    scratch.write({ 'checker.md': content });
    return readAgent(scratch.path('checker.md'), 'user', () => undefined).definition.tools;
  };
  const intended = new Map<string, string[]>();
  const outcomes = { loaded: 0, refused: 0 };
  const property = fc.property(agentFile, damage, fc.nat(), (clean, harm, position) => {
    const meant = intended.get(clean) ?? toolsOf(clean);
    intended.set(clean, meant);
    const damaged = harm(clean, position % (clean.lastIndexOf('---') + 4));
    try {
      expect(meant, JSON.stringify(damaged)).toEqual(expect.arrayContaining(toolsOf(damaged)));
      outcomes.loaded++;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      outcomes.refused++;
    }
  });
  fc.assert(property, { seed: 3, numRuns: 1500 });
  // Refusing everything would pass too.
  expect(outcomes.loaded).toBeGreaterThan(300);
  expect(outcomes.refused).toBeGreaterThan(200);
});
