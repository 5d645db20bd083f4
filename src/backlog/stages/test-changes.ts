import { parsePatch } from 'diff';

const TEST_FILE =
  /(?:^|\/)(?:tests?|specs?|__tests__|e2e)\/|(?:^|[/._-])(?:tests?|specs?)(?:[._-][^/]*)?\.\w+$|[a-z](?:Tests?|Spec)\.\w+$/;
const TEST_SETTINGS =
  /(?:^|\/)(?:(?:vitest|jest|playwright|karma|cypress)\.conf[^/]*|\.mocharc[^/]*|pytest\.ini|tox\.ini|conftest\.py|phpunit\.xml|\.coveragerc)$|^\.github\/workflows\//;
const SKIP =
  /\.(?:skip|skipIf|only|todo|fixme|fails)\b|\b(?:xit|xtest|xdescribe|fit|fdescribe)\(|\b(?:skip|todo): *true|@(?:pytest\.mark\.(?:skip|xfail)|unittest\.(?:skip|expectedFailure)|Ignore|Disabled)|\bt\.Skip|#\[ignore|\[Ignore|\bSkip *=|\bskipTest\(|markTestSkipped/;
const TEST_OR_ASSERTION =
  /\b(?:expect|assert\w*|should|require\.\w+|t\.(?:Error|Fatal)\w*)\b|\b(?:it|test)(?:\.\w+)?[( ]|\bdef test|\bfunc Test|#\[test\]|@Test\b/i;
const MOST_LINES = 8;

/** What a diff does that could make tests pass without the code being right. It finds candidates for a reviewer. */
export function weakenedTests(diff: string, checkCommand = ''): string[] {
  // Split here, because a part without hunks (an empty or binary file) has no names that the parser would keep.
  return diff.split(/^(?=diff --git )/m).flatMap((part) => {
    const name = /^diff --git "?a\/(.*?)"? "?b\/.*$/m.exec(part)?.[1];
    if (!name) return [];
    const lines = parsePatch(part).flatMap((patch) => patch.hunks.flatMap((hunk) => hunk.lines));
    const marked = (sign: string) => lines.filter((line) => line.startsWith(sign)).map((line) => line.slice(1).trim());
    const [added, removed] = [new Set(marked('+')), new Set(marked('-'))];
    const gone = [...removed].filter((line) => !added.has(line));
    const fresh = [...added].filter((line) => !removed.has(line));
    const isTest = TEST_FILE.test(name);

    if (isTest && /^deleted file mode/m.test(part)) return `${name} was deleted.`;
    const isNew = /^new file mode/m.test(part);
    const runsTests =
      TEST_SETTINGS.test(name) || checkCommand.split(/\s+/).some((word) => word.replace(/^\.\//, '') === name);
    const scripts = name.endsWith('package.json')
      ? gone.filter((line) => /^"(?:\w*test|check|lint)[\w:-]*":/.test(line))
      : [];
    const mayHoldTests = isTest || name.endsWith('.rs');
    return [
      runsTests && !isNew && `${name}, which decides how tests run, was changed.`,
      quoted(`${name} changes a test script:`, scripts),
      mayHoldTests &&
        quoted(
          `${name} skips or singles out tests:`,
          fresh.filter((line) => SKIP.test(line)),
        ),
      mayHoldTests &&
        quoted(
          `${name} loses or changes tests or assertions:`,
          gone.filter((line) => TEST_OR_ASSERTION.test(line)),
        ),
    ].filter((finding): finding is string => Boolean(finding));
  });
}

function quoted(heading: string, lines: string[]): string | undefined {
  if (lines.length === 0) return undefined;
  const more = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more`] : [];
  return [heading, ...lines.slice(0, MOST_LINES).map((line) => line.slice(0, 200)), ...more].join('\n    ');
}
