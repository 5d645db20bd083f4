import { expect, test } from 'vitest';
import { nearestText } from '../../../src/tools/editing/near-text';
import { act, read, rule, write } from '../../support/acting';
import { call } from '../../support/harness';

const CODE = 'const total = items.reduce(add, 0);\nif (total > limit) {\n\tthrow new Error("too much");\n}\n';

test.each([
  ['a\n<p>We’re open</p>\n', "We're open", /line 2.*has "’" \(U\+2019\) where you have "'".*\n<p>We’re open<\/p>$/],
  ['10\u00a0km', '10 km', /a no-break space \(U\+00A0\) where you have a space/],
  ['user\u200bname', 'username', /zero-width space \(U\+200B\) where you have nothing/],
  ['1–2 days', '1-2 days', /U\+2013/],
  ['const pаssword = 1', 'const password = 1', /"а" \(U\+0430\) where you have "a"/],
  ['one  \ntwo\n', 'one\ntwo', /After "one" it has 2 spaces where you have nothing/],
  ['one \ntwo\n', 'one\n', /a space where you have nothing/],
  [CODE, '    throw new Error("too much");\n}', /line 3.*a tab where you have 4 spaces/],
  [CODE, '2\tif (total > limit) {', /Leave out the line numbers.*\nif \(total > limit\) \{$/],
  [
    CODE,
    'if (total >= limit) {\n\tthrow new Error("too many");',
    /line 2.*limit\) \{\n\tthrow new Error\("too much"\);/s,
  ],
  [CODE, 'something else entirely', /^Read the file/],
  [`${'x;'.repeat(50_000)}say(“hi”)${'y;'.repeat(50_000)}`, 'say("hi")', /^(?=.{0,900}$).*U\+201C.*say\(“hi”\)/s],
])('the nearest text, case %#', (text, given, answer) => {
  expect(nearestText(text, given)).toMatch(answer);
});

test('a path that is nearly right gets the real one', async () => {
  const files = {
    'Shot 9.41\u202fAM.txt': '',
    'src/Button.tsx': '',
    'app/(shop)/cart/page.tsx': '',
    'lib/deep/parser.ts': '',
    'private/plan.md': '',
  };
  const calls = [
    read('Shot 9.41 AM.txt'),
    read('src/button.ts'),
    call('Edit', { file_path: 'app/shop/cart/page.tsx', old_string: 'a', new_string: 'b' }),
    read('parser.ts'),
    call('Grep', { pattern: 'x', path: 'srcs' }),
    call('LS', { path: 'deep' }),
    read('plan.md'),
  ];
  const { texts } = await act([calls], { files, agents: { root: { rules: [rule('read', 'private', 'deny')] } } });
  expect(texts[0]).toMatch(/narrow no-break space \(U\+202F\) where you have a space/);
  expect(texts.slice(1).map((text) => /Did you mean (.*)\?/.exec(text)?.[1])).toEqual([
    'src/Button.tsx',
    'app/(shop)/cart/page.tsx',
    'lib/deep/parser.ts',
    'src',
    'lib/deep',
    undefined,
  ]);
});

test('all of a long line can be read by doing what each cut says', async () => {
  const long = Array.from({ length: 12_000 }, (_, index) => `${index}😀é,`).join('');
  const goOn = ({ news }) => {
    const [, offset, column] = /offset (\d+), column (\d+)/.exec(news);
    return read('a', { offset, column });
  };
  const files = { a: `first\n${long}\n`, alone: 'x'.repeat(4000) };
  const { texts } = await act([read('a'), goOn, goOn, read('alone')], { files });
  expect(
    texts
      .slice(0, 3)
      .map((text) => /^2\t(\S*)/m.exec(text)[1])
      .join(''),
  ).toBe(long);
  expect(texts[3]).toBe(`1\t${files.alone}`);
});

test('a cut line is not written back', async () => {
  const files = { a: `first\n${'x'.repeat(4000)}\n` };
  const copy = ({ news }) => write('a', /x+ \[.*\]/.exec(news)[0]);
  const world = await act([read('a'), copy, call('Grep', { pattern: 'x$' }), copy], { files });
  expect(world.texts[2]).toMatch(/x \[line cut. Read it with offset 2, limit 1. The match is at byte 4000.\]$/);
  expect([world.texts[1], world.texts[3]]).toEqual(Array(2).fill(expect.stringMatching(/^Nothing was written/)));
  expect(world.read('a')).toBe(files.a);
});

test('an edit whose two texts are swapped is told so', async () => {
  const edit = (old_string, new_string) => call('Edit', { file_path: 'a.txt', old_string, new_string });
  const { results } = await act([read('a.txt'), edit('new', 'old'), edit('the olde', 'the')], {
    files: { 'a.txt': 'the old\n' },
  });
  expect(results.slice(1).map(({ text }) => text.includes('swapped'))).toEqual([true, false]);
});

test("a pattern that cannot be used gets advice in the tool's own terms", async () => {
  const { texts } = await act([['a\nb', '(?=a)b'].map((pattern) => call('Grep', { pattern }))]);
  expect(texts).toEqual([expect.stringMatching(/Set `multiline`[^-]*$/), expect.stringMatching(/without it\.$/)]);
});
