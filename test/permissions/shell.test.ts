import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { shellAccesses } from '../../src/permissions/shell';
import { suggestRule } from '../../src/permissions/suggest';
import { rule } from '../support/acting';
import { scratchFor } from '../support/harness';
import { answerTo, limits, policyWith, WORKSPACE } from './policy';

describe('in ask mode', () => {
  test.each([
    'ls',
    'ls -la src/*.ts',
    'git status && git --no-pager diff HEAD~1 -- src | head -n 20',
    'git branch --show-current',
    'git log --grep /api/ --oneline',
    'cat a.txt 2>/dev/null; pwd',
    'grep -A 3 /api/ routes.ts',
    'grep -e /api/ -e /v2/ routes.ts 2>&1',
    "find . -path /x -o -name '*.ts'",
    'cd src && ls ..',
    'cd src && cat ../README.md 2>&1 | head',
    '[ -f a ] && cat a',
    "cat <<'EOF'\n`not run` $(nor this)\nEOF",
    'ls # ; rm -rf src',
  ])('%j is free', async (line) => expect(await answerTo(line)).toBe('allow'));

  test.each([
    'npm test',
    'ls && npm test',
    'ls $(npm test)',
    'ls `npm test`',
    'cat <(npm test)',
    'ls\nnpm test',
    'ls & npm test',
    'cat <<EOF\n$(npm test)\nEOF',
    'cat <<EOF\n`npm test`\nEOF',
    'ls > list.txt',
    'ls >> list.txt 2>&1',
    'ls &> list.txt',
    'ls >& list.txt',
    '> empty.txt',
    'ls > $FILE',
    'cat .env',
    "grep '' .env",
    'cat < .env',
    'cat ../other/file',
    'cd src; cat ../file',
    '(cd src) && cat ../file',
    'cd src | cat ../file',
    '! cd src && cat ../file',
    'cd src && true || cat ../file',
    'cd && ls',
    "('cd' src) && cat ../file",
    'true && cd src < ../file',
    '< ../file cd src && ls',
    'cd ../other && ls',
    'git show HEAD:.env',
    'git diff --output=patch.txt',
    'git -c core.pager=less log',
    'git branch -D main',
    'grep -r password .',
    'find . -delete',
    'find *',
    'find . -exec rm {} +',
    'PATH=. ls',
    'PATH=.; ls',
    'for PATH in .; do ls; done',
    './ls',
    'ls() { true; }; ls',
    "[[ 'a[$(npm test)]' -eq 0 ]] && ls",
    '((x)) && ls',
    'ls "unclosed',
    'constructor',
  ])('%j asks', async (line) => expect(await answerTo(line)).toBe('ask'));
});

describe('a deny rule, in auto mode', () => {
  const policy = { mode: 'auto', user: [rule('bash', 'git push *', 'deny')] };

  test.each([
    'git push',
    'git   push  origin main',
    'git "push" origin',
    "g'i't pu\\sh",
    'true && git push',
    'echo "$(git push)"',
    'x=$(git push)',
    'if true; then git push; fi',
    'FOO=1 git push',
    '/usr/bin/git push',
    'git -C . -c a=b push',
    'git >log push',
    'sudo -u deploy timeout 5 git push',
    'env -i A=1 nohup git push &',
    'echo origin | xargs git push',
    'find . -exec git push \\;',
    'bash -lc "git push"',
    'eval git push',
    `sh -c 'bash -c "git push"'`,
  ])('refuses %j', async (line) => expect(await answerTo(line, policy)).toBe('deny'));

  test.each(['git pushy', 'echo git push', 'git commit -m "git push"'])('leaves %j alone', async (line) =>
    expect(await answerTo(line, policy)).toBe('allow'),
  );
});

describe('an allow rule', () => {
  const policy = { user: [rule('bash', 'npm test *', 'allow')] };

  test.each(['npm test', 'npm test -- "a b"', 'cd api && npm test 2>&1 | tail -5'])('covers %j', async (line) =>
    expect(await answerTo(line, policy)).toBe('allow'),
  );

  test.each([
    'npm testing',
    'npm test; npm publish',
    'npm test $(npm publish)',
    'npm test > out.txt',
    'NODE_OPTIONS=--inspect npm test',
    'sudo npm test',
    './npm test',
  ])('does not cover %j', async (line) => expect(await answerTo(line, policy)).toBe('ask'));

  test.each(['$TOOL build', 'eval "$LINE"', 'bash -c "$LINE"', 'echo $((x))', 'if then', 'np\\\nm test'])(
    'for every command does not cover %j, which cannot be understood',
    async (line) => expect(await answerTo(line, { user: [rule('bash', '*', 'allow')] })).toBe('ask'),
  );
});

describe('in auto mode', () => {
  test.each([
    'echo x > ../outside',
    'echo x >> ~/.profile',
    'echo x >> "$HOME/.profile"',
    'cat ${HOME}/.netrc',
    'cd .. && touch file',
    'cd .git && rm config',
    'echo x | tee .vscode/tasks.json',
    'cp a .claude/agents/a.md',
    'cp -t .claude/agents a.md',
    'cp spare/.mcp.json ./',
    'mv .swarm/config.yaml old.yaml',
    'chmod +x .git/hooks/pre-commit build.sh',
    'curl -so .mcp.json localhost',
    'dd if=a of=../b',
    'git config core.hooksPath hooks',
    'git remote add backup ../backup',
    'sed -n 1p .env',
    'base64 certs/server.key',
  ])('%j asks', async (line) => expect(await answerTo(line, { mode: 'auto' })).toBe('ask'));

  test.each([
    'cd api && npm test > ../test.log',
    "sed -i -e '/^$/d' -e '/x/d' a.txt",
    "sed -i '' '/x/d' a.txt",
    "awk -F / '/x/ { print }' a.txt",
    'cut -d / -f 2 a.txt',
    'head -c 9 /dev/urandom',
    'cat .env.example',
    'git config user.name',
    'mkdir -p .github/workflows',
  ])('%j is free', async (line) => expect(await answerTo(line, { mode: 'auto' })).toBe('allow'));

  test('a pattern counts as the files that it matches, and a link as its target', async () => {
    const { folder, home, path } = scratchFor({ '.env': '', '.git/HEAD': '', 'a.txt': '' });
    symlinkSync(home, path('link'));
    const lines = ['cat .e*', 'rm -rf .g*', 'touch link/file', 'touch link/../file', 'rm *.txt'];
    const answers = await Promise.all(lines.map((line) => answerTo(line, { mode: 'auto' }, folder)));
    expect(answers).toEqual(['ask', 'ask', 'ask', 'ask', 'allow']);
  });
});

test('a cd is followed as bash does, which takes .. back through a link', async () => {
  const { folder, path } = scratchFor({ 'a/b/c/keep': '', '.env': '' });
  symlinkSync(path('a/b/c'), path('link'));
  const lines = ['cd link && cat keep', 'cd link/../.. && cat file', 'cd link && cd .. && cat ../file'];
  expect(await Promise.all(lines.map((line) => answerTo(line, {}, folder)))).toEqual(['allow', 'ask', 'ask']);
});

describe('a reviewer that may not edit', () => {
  const agent = limits([rule('edit', '*', 'deny'), rule('bash', 'git diff *', 'allow')]);

  test.each([
    ['git diff main...HEAD', 'allow'],
    ['git diff > patch', 'deny'],
    ['git diff --output patch', 'deny'],
    ['sed -i s/a/b/ file', 'deny'],
    ["perl -pi -e 's/a/b/' file", 'deny'],
    ['rm -- -file', 'deny'],
    ['node fix.js', 'ask'],
  ])('%j: %s', async (line, answer) => expect(await answerTo(line, { mode: 'auto', agent })).toBe(answer));
});

describe('while others are writing in the checkout', () => {
  const policy = { mode: 'auto', granted: [rule('bash', 'git *', 'allow')], user: [rule('bash', 'git *', 'allow')] };

  test.each([
    'git stash',
    'git stash pop',
    'git reset --hard HEAD',
    'git checkout -- .',
    'git switch other',
    'git restore src',
    'git restore --staged --worktree src',
    'npm test || git -C . clean -fdx',
    'git pull --rebase',
    'sh -c "git stash"',
  ])('%j asks in spite of every allow', async (line) => {
    expect(await answerTo(line, { ...policy, othersAreWriting: () => true })).toBe('ask');
    expect(await answerTo(line, policy)).toBe('allow');
  });

  test.each(['git stash list', 'git reset a.txt', 'git clean -nd', 'git restore --staged a', 'git commit -m stash'])(
    '%j does not',
    async (line) => expect(await answerTo(line, { ...policy, othersAreWriting: () => true })).toBe('allow'),
  );
});

test.each([
  ['npm test -- --watch=false', 'npm test *'],
  ['npm run build --silent', 'npm run build *'],
  ['pytest -k slow', 'pytest *'],
  ['node script.js', 'node script.js'],
  ['git -c a=b log', 'git -c a=b log'],
  ['shellcheck *.sh', 'shellcheck \\*.sh'],
  ['$TOOL', undefined],
])('"always" for %j offers %j', async (line, pattern) => {
  const [access] = await shellAccesses(line, WORKSPACE);
  expect(suggestRule(access, policyWith().places)?.pattern).toBe(pattern);
});
