import { expect, test } from 'vitest';
import { raisedCaps, reachesCap } from '../../src/protocol/caps';
import { noUsage } from '../../src/protocol/usage';

test.each([
  ['only the cap that is reached', { cost: 10, tokens: 1000 }, { cost: 20, tokens: 1000 }],
  ['until there is room', { cost: 2.5, tokens: 100 }, { cost: 20, tokens: 800 }],
  ['never a lifted cap', { cost: 0, tokens: 500 }, { cost: 0, tokens: 1000 }],
])('a raise doubles %s', (_, caps, raised) => {
  const usage = { ...noUsage(), cost: 10, inputTokens: 400, outputTokens: 100 };
  expect(raisedCaps(caps, usage)).toEqual(raised);
  expect([reachesCap(caps, usage), reachesCap(raised, usage)]).toEqual([true, false]);
});
