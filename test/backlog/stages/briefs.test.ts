import { createTwoFilesPatch } from 'diff';
import { expect, test } from 'vitest';
import { presentDocument, readDocuments } from '../../../src/backlog/stages/documents';
import { weakenedTests } from '../../../src/backlog/stages/test-changes';
import { scratchFor } from '../../support/harness';

test.each([
  ['src/a.test.ts', 'it("x", () => {\n', 'it.skip("x", () => {\n', /skips or singles out/],
  [
    'tests/test_a.py',
    'def test_a():\n    assert a == 2\n',
    'def test_a():\n    assert a\n',
    /loses or changes[^]*assert a == 2/,
  ],
  ['a_test.go', 'a()\n', 't.Skip("later")\na()\n', /t\.Skip/],
  ['package.json', '"test": "vitest",\n', '"test": "true",\n', /test script/],
  ['check.sh', 'npm test\n', 'true\n', /decides how tests run/],
  ['src/a.test.ts', 'expect(1);\n', '  expect(1);\nexpect(2);\n', /^$/],
  ['src/latest.ts', 'assert(x);\n', 'items.skip(1);\n', /^$/],
])('a change to %s from %j to %j is flagged as %s', (name, before, after, flag) => {
  const diff = `diff --git a/${name} b/${name}\n${createTwoFilesPatch(`a/${name}`, `b/${name}`, before, after).replace(/^=+\n/, '')}`;
  expect(weakenedTests(diff, 'sh ./check.sh').join('\n')).toMatch(flag);
});

test('a long document becomes an index of its real headings', () => {
  const text = `\uFEFF---\ntitle: PRD\n---\n# One\n\`\`\`\n# not a heading\n\`\`\`\n## One *A*\n${'Text.\n'.repeat(2690)}\nTwo\n===\nEnd.\n`;
  const { folder } = scratchFor({ 'docs/PRD.md': text.replaceAll('\n', '\r\n'), '.env': 'KEY=1', '../outside.md': '' });
  const [document] = readDocuments(folder, 'plan', ['docs']);
  expect(presentDocument(document, 'docs/PRD.md').split('\n').slice(2)).toEqual([
    '- (before the first heading): lines 1-3',
    '- One: lines 4-2699',
    '  - One A: lines 8-2699',
    '- Two: lines 2700-2702',
  ]);
  expect(() => readDocuments(folder, 'plan', ['.env'])).toThrow('not a Markdown or text document');
  expect(() => readDocuments(folder, 'plan', ['../outside.md'])).toThrow('outside the folder');
});
