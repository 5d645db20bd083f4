import { expect, test } from 'vitest';
import { TOOL_NAMES, toolBehind } from '../../src/protocol/tools/tool-names';
import { BUILT_IN_TOOLS } from '../../src/tools/built-in';

test('every tool name has its line in src/tools/registry.ts', () => {
  const registered = BUILT_IN_TOOLS.map(({ spec }) => spec.name).filter((name) => toolBehind(name) === name);
  expect(registered).toEqual(TOOL_NAMES.filter((name) => name !== 'Skill' && name !== 'SubmitResult'));
});
