import { expect, test } from 'vitest';
import { clip } from '../../src/protocol/text';

test.each([
  ['abcd', 'abcd'],
  ['abcde', 'abc…'],
  ['ab😀c', 'ab…'],
  ['a😀bc', 'a😀…'],
])('%s in four characters is %s', (text, clipped) => {
  expect(clip(text, 4)).toBe(clipped);
});
