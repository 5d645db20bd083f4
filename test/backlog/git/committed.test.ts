import { expect, test } from 'vitest';
import { call, type Reply } from '../../support/model-server';
import { needsPosix } from '../../support/platform';
import { bash, submit, write } from '../support/team';
import { backlogWorld, type Setting } from '../support/world';

const pass = submit('pass', 'Done.');
const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\n';

/** Runs one implementation ticket whose developer gives these replies, and then passes. */
async function built(replies: Reply[], setting: Setting) {
  const world = await backlogWorld(({ step }) => replies[step] ?? pass, setting);
  const id = await world.add('One', 'role:implementation');
  await world.run(id);
  return {
    ...world,
    comment: await world.lastComment(id),
    changed: world.git('diff', '--name-only', '--no-renames', 'develop', `swarm/${id}`).split('\n'),
    show: (name: string) => world.git('show', `swarm/${id}:${name}`),
  };
}

test('what the developer wrote is committed wherever it lies, and what programs made is not', async () => {
  const setup = 'mkdir -p made lib && echo x > made/tool.js && echo x > lib/old.js';
  const build = 'mkdir -p dist node_modules/a; for f in dist/app.js node_modules/a/index.js; do echo 1 > $f; done\n';
  const world = await built(
    [
      [
        write('made/mine.js', 'mine\n'),
        write('web/src/lib/api.ts', 'api\n'),
        bash("cd web && cat > src/lib/here.ts <<'END'\nhere\nEND"),
        bash('sh build.sh > build.log'),
        pass,
      ],
    ],
    { files: { '.gitignore': 'lib/\ndist/\n*.log\n', 'build.sh': build }, config: { worktree: { setup } } },
  );
  expect(world.changed).toEqual(['made/mine.js', 'web/src/lib/api.ts', 'web/src/lib/here.ts']);
  expect(world.comment).toMatch(/Not committed, as build output.*: build.log, dist\/, node_modules\//);
  expect(world.comment).toContain('Committed although git ignores them: web/src/lib/api.ts, web/src/lib/here.ts');
});

test("the set-up's changes to tracked files are no part of the work, also where the developer edits the same file", async () => {
  const setup = 'sed -i.bak s/one/SETUP/ a.txt b.txt && echo SETUP >> c.txt && rm d.txt && chmod +x e.txt';
  const world = await built([[bash('sed s/six/SIX/ b.txt > n && mv n b.txt; echo mine >> c.txt'), pass]], {
    files: Object.fromEntries([...'abcde'].map((name) => [`${name}.txt`, LINES])),
    config: { worktree: { setup } },
  });
  expect(world.changed).toEqual(['b.txt', 'c.txt']);
  expect([world.show('b.txt'), world.show('c.txt')]).toEqual([LINES.replace('six\n', 'SIX'), `${LINES}mine`]);
});

test('a script that the set-up and the developer both edit stays executable where git ignores modes', async () => {
  const replies = [[bash('sed s/six/SIX/ run.sh > n && mv n run.sh'), pass]];
  const world = await backlogWorld(({ step }) => replies[step] ?? pass, {
    files: { 'run.sh': LINES },
    config: { worktree: { setup: 'echo SETUP | cat - run.sh > n && cat n > run.sh && rm n' } },
  });
  world.git('config', 'core.fileMode', 'false');
  world.git('update-index', '--chmod=+x', 'run.sh');
  world.git('commit', '-m', 'Make it a program');
  world.git('update-ref', 'refs/heads/develop', 'HEAD');
  const id = await world.add('One', 'role:implementation');
  await world.run(id);
  expect(world.git('show', `swarm/${id}:run.sh`)).toBe(LINES.replace('six\n', 'SIX'));
  expect(world.git('ls-tree', `swarm/${id}`, 'run.sh')).toMatch(/^100755/);
});

test('the developer hears of ignored source that a generator made, and can add it', async () => {
  const generate = 'mkdir lib; for f in a b; do echo 1 > lib/$f.ts; done\n';
  const world = await built(
    [
      [bash('sh generate.sh'), pass],
      [bash('git add -f lib/a.ts'), pass],
    ],
    {
      files: { '.gitignore': 'lib/\n', 'generate.sh': generate },
    },
  );
  expect(world.model.turns[1].results.at(-1)).toMatch(/look like source: lib\/a.ts, lib\/b.ts.*git add -f/);
  expect(world.changed).toEqual(['lib/a.ts']);
  expect(world.comment).toContain('look like source: lib/b.ts');
});

test('no copied file, secret or package is committed, whatever happens to .gitignore', async () => {
  const meddle = `echo other > .gitignore
mv app.local settings.txt; echo extra=true >> settings.txt
cp .env env.txt; echo MORE=1 >> .env; echo NEW_TOKEN=1 > .env.test
sed 's/TOKEN=.*/TOKEN=/' .env > .env.example
echo 1 > cache.bin
`;
  const world = await built([[bash('sh meddle.sh; git add -A'), pass]], {
    files: {
      '.gitignore': '.env\n.env.test\n*.local\nnode_modules/\nvendor/\n*.bin\n',
      '.env': 'API_TOKEN=k8Jq2mZx91LpQw7e\nHOST=localhost\n',
      'app.local': 'database=orders\nowner=someone\n',
      'meddle.sh': meddle,
    },
    config: {
      worktree: {
        copy: ['.env', '*.local'],
        setup: 'mkdir -p node_modules/a vendor && echo 1 | tee node_modules/a/index.js vendor/b.php',
      },
    },
  });
  expect(world.changed).toEqual(['.env.example', '.gitignore']);
  expect(world.comment).toMatch(/brought them: .env\.\n.*worktree.copy brought: env.txt, settings.txt/s);
  expect(world.comment).toContain('ignored secret files: .env.test');
});

test('a fix sees a force-added file as tracked', async () => {
  const world = await backlogWorld(
    ({ role, step, results }) => {
      if (role === 'implementation') return [write('lib/a.ts', 'bad\n'), pass];
      if (role === 'fix') return [bash('sh fix.sh'), pass];
      if (role !== 'qa') return undefined;
      if (step === 0) return bash('cat lib/a.ts');
      return results[0].includes('good') ? pass : submit('fail', 'Bad.', { findings: ['Bad.'] });
    },
    { files: { '.gitignore': 'lib/\n', 'fix.sh': 'git ls-files --error-unmatch lib/a.ts && echo good > lib/a.ts' } },
  );
  await world.add('Ship', 'role:gate', await world.add('One', 'role:implementation'));
  await world.autopilot();
  expect(world.shared('show', 'develop:lib/a.ts')).toBe('good');
});

test('conflicts without markers must be settled, and a stop keeps a merge that is half resolved', async () => {
  needsPosix('links');
  let onFix: (step: number) => Reply;
  const change = `printf 'a\\0ticket' > a.bin; echo ticket > gone.txt; echo ticket > text.txt; ln -sf ticket link`;
  const world = await backlogWorld(
    ({ role, step }) => (role === 'implementation' ? [bash(change), pass] : role === 'fix' ? onFix(step) : undefined),
    { files: { 'a.bin': 'a\0', 'gone.txt': 'old\n', 'text.txt': 'old\n' } },
  );
  const id = await world.add('One', 'role:implementation');
  await world.run(id);
  world.git('switch', 'develop');
  world.write({ 'a.bin': 'a\0develop', 'text.txt': 'develop\n' });
  world.git('rm', 'gone.txt');
  world.git('add', 'a.bin', 'text.txt');
  world.git('commit', '-m', 'Meanwhile');
  world.git('switch', 'main');
  await world.add('Ship', 'role:gate', id);

  const backlog = await world.open({ autopilot: world.limits() });
  const first = [pass, bash('echo both > text.txt; rm gone.txt gone.txt.ours; echo half > half.txt')];
  onFix = (step) => first[step] ?? (backlog.stop(), 'Stopped.');
  await backlog.runAutopilot();
  await backlog.close();
  const fixes = () => world.model.turns.filter(({ task }) => task.includes('# Stage fix'));
  expect(fixes()[0].task).toMatch(/- a.bin: a.bin.ours, a.bin.theirs\n- gone.txt: gone.txt.ours, theirs deleted/);
  expect(fixes()[1].results[0]).toMatch(/not finished.*text.txt.*a.bin.*gone.txt/s);

  const second = [pass, bash('mv a.bin.theirs a.bin; rm a.bin.ours')];
  onFix = (step) => second[step] ?? pass;
  await world.autopilot();
  expect(fixes().at(-2)?.results[0]).toMatch(/not finished.*\n- a.bin: a.bin.ours, a.bin.theirs$/s);
  expect(world.merged()).toEqual(['README.md', 'a.bin', 'half.txt', 'link', 'text.txt']);
  expect(['a.bin', 'text.txt'].map((name) => world.shared('show', `develop:${name}`))).toEqual(['a\0develop', 'both']);
  expect(world.git('branch', '--list', '*unfinished')).toBe('');
});

test('an ignored file of the set-up stays out when it is edited, and a new file beside it is committed', async () => {
  const setup = `mkdir -p config node_modules/pad && echo x=1 > node_modules/pad/index.js
cp "$SWARM_SOURCE/config/database.yml" config/`;
  const world = await built(
    [
      ['config/database.yml', 'node_modules/pad/index.js'].map((file_path) => call('Read', { file_path })),
      [
        call('Edit', { file_path: 'config/database.yml', old_string: 'pool: 5', new_string: 'pool: 9' }),
        call('Edit', { file_path: 'node_modules/pad/index.js', old_string: '1', new_string: '2' }),
        write('config/routes.yml', 'mine\n'),
        pass,
      ],
    ],
    {
      files: { '.gitignore': 'node_modules/\nconfig/\n', 'config/database.yml': 'pool: 5\npassword: k3Jd9sLq0Zx7\n' },
      config: { worktree: { setup } },
    },
  );
  expect(world.changed).toEqual(['config/routes.yml']);
  expect(world.model.turns[2].results.at(-1)).toMatch(
    /setup made.*: config\/database.yml, node_modules\/pad\/index.js/,
  );
});

test('a file that the developer untracked and ignored is deleted, and one that is only ignored stays', async () => {
  const line = "echo '*.db' > .gitignore && echo more >> edited.db && git rm --cached local.db edited.db";
  const world = await built([[bash(line), pass]], {
    files: { 'local.db': 'x\n', 'edited.db': 'y\n', 'kept.db': 'z\n' },
  });
  expect(world.git('ls-tree', '--name-only', 'swarm/T-1')).toBe('.gitignore\nREADME.md\nkept.db');
  expect(world.comment).toContain('untracked and ignored: edited.db, local.db');
  expect(world.comment).not.toContain('Not committed');
});

test('a new file may share a harmless line with a copied one, but no secret value', async () => {
  const guide = '# Set-up\n\nA long guide.\nWith several lines.\n';
  const leak = `cut -d= -f2 .env | tail -1 | sed 's/^/Bearer /' > docs/key.md; cat docs/setup.md db.yml > docs/db.md`;
  const world = await built([[write('docs/setup.md', `${guide}PORT=3000\n`), bash('sh leak.sh'), pass]], {
    files: {
      '.gitignore': '.env\ndb.yml\n',
      '.env': 'PORT=3000\nAPI_KEY=k3Jd9sLq0Zx7Vb2Nw8Ty\n',
      'db.yml': 'pool: 5\npassword: hunter22\n',
      'leak.sh': leak,
    },
    config: { worktree: { copy: ['.env', 'db.yml'] } },
  });
  expect(world.changed).toEqual(['docs/setup.md']);
  expect(world.comment).toContain('worktree.copy brought: docs/db.md, docs/key.md');
});

test("the developer's own text is work in any folder, and they hear of other ignored files but build output", async () => {
  const generate = 'for f in src/lib/en.json src/build/made.ts build/app.js web/build/app.js; do echo 1 > $f; done\n';
  const line = `mkdir -p src/build src/lib build web/build && echo 'export {}' > src/build/plan.ts
printf 'a\\n' | tee build/notes.txt; sh generate.sh > build/output.txt; echo $$ > build/server.pid`;
  const world = await built([[bash(line), pass]], {
    files: { '.gitignore': 'build/\nlib/\n', 'web/package.json': '{}', 'generate.sh': generate },
  });
  expect(world.changed).toEqual(['build/notes.txt', 'src/build/plan.ts']);
  const warning = world.model.turns[1].results.at(-1);
  expect(warning).toMatch(/: src\/build\/made.ts\. .*git add -f.*: src\/lib\/en.json\. .*git add -f/s);
  expect(warning).not.toMatch(/app.js|web\/build|output.txt/);
});
