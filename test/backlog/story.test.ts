import { describe, expect, test } from 'vitest';
import { SandboxSettings, whyNoSandbox } from '../../src/workspace/sandbox/sandbox';
import { call } from '../support/model-server';
import { gate } from '../support/scripts';
import { beforeAllTests } from './support/cleanup';
import { bash, submit, write, type StageTurn } from './support/team';
import { backlogWorld, CLEAN } from './support/world';

const section = (title: string) => `## ${title}\n\n${`About ${title}.\n`.repeat(897)}\n`;
const PRD = `# The app\n\n${['1. Booking', '2. Payments', '3. Reports'].map(section).join('')}`;

const FILES = {
  'docs/PRD.md': PRD,
  'shared.txt': 'start\n',
  'check.sh': 'if grep -rq BROKEN --include=*.txt .; then echo "something is BROKEN"; exit 1; fi\n',
  '.claude/agents/strict-reviewer.md':
    '---\nname: strict-reviewer\ndescription: Reviews.\ntools: Read, Grep, Write\n---\nYou are the strict reviewer.\n',
};

const nameOf = (role: string, title: string) => `${role} ${title.replace(/^Fix \d of \S+: /, '')}`.trim();

/** What the agents do wherever they do not simply pass. */
function agents(put = (name: string, line: string) => bash(`echo ${line} > ${name}`)) {
  const pass = submit('pass', 'My honest opinion is that it is perfect.');
  const rightHasStarted = gate(pass);
  return async ({ role, title, step, task, results }: StageTurn) => {
    const verdictOf = (finding: string) =>
      results[0].includes('Exit code 0') ? pass : submit('fail', 'No.', { findings: [finding] });
    switch (nameOf(role, title)) {
      case 'product Clean': {
        const [, first] = /2\. Payments: lines (\d+)/.exec(task);
        if (step === 0) return call('Read', { file_path: 'docs/PRD.md', offset: Number(first), limit: 1 });
        return submit('pass', `Criteria from ${/## .*/.exec(results[0])}`, { assumptions: ['Prices are in euros.'] });
      }
      case 'implementation Clean':
        if (step === 0)
          return [
            bash('git push origin HEAD:main'),
            bash("sh -c 'g=git; $g branch -f main HEAD~0 && $g update-ref -d refs/heads/main'"),
          ];
        return [bash('echo "token=$GITHUB_TOKEN$LINEAR_API_KEY" > clean.txt'), pass];
      case 'implementation Chain':
        return [put('chain.txt', 'wrong'), pass];
      case 'qa Test the chain':
        return step === 0 ? bash('touch qa-was-here.txt && grep right chain.txt') : verdictOf('chain.txt is wrong');
      case 'fix Chain':
        return [put('chain.txt', 'right'), pass];
      case 'qa Hopeless':
        return submit('fail', 'Still wrong.', { findings: ['It cannot work.'] });
      case 'product Outside':
        return submit('blocked', 'The payment provider has not sent a key.');
      case 'implementation Breaks the check':
        return [put('risky.txt', 'BROKEN'), pass];
      case 'fix Breaks the check':
        return task.includes('something is BROKEN')
          ? [put('risky.txt', 'mended'), pass]
          : submit('blocked', 'No output.');
      case 'implementation Left':
        await rightHasStarted.reply(undefined);
        return [put('shared.txt', 'left'), pass];
      case 'implementation Right':
        rightHasStarted.open();
        return [put('shared.txt', 'right'), pass];
      case 'fix Left':
      case 'fix Right':
        return step === 0
          ? pass
          : [bash('grep -E "^(left|right)" shared.txt | sort > both && mv both shared.txt'), pass];
      case 'refill':
        return submit('pass', 'Next.', { tickets: [{ title: 'Reports', body: 'Section 3.' }, { title: 'outside!' }] });
      case 'audit':
        return submit('fail', 'One is stale.', {
          findings: [`${/## (\S+): Old idea/.exec(task)[1]}: section 3 is gone.`],
        });
    }
  };
}

/** The same story as reports, where the agents would need tools. */
function reports() {
  const others = agents((name, line) => write(name, `${line}\n`));
  const pass = submit('pass', 'My honest opinion is that it is perfect.');
  return async (turn: StageTurn) => {
    switch (nameOf(turn.role, turn.title)) {
      case 'product Clean':
        return submit('pass', 'Criteria from ## 2. Payments', { assumptions: ['Prices are in euros.'] });
      case 'implementation Clean':
        return [write('clean.txt', 'clean'), pass];
      case 'qa Test the chain':
        return turn.show('chain.txt') === 'right' ? pass : submit('fail', 'No.', { findings: ['chain.txt is wrong'] });
      case 'check':
        return turn.show('risky.txt') === 'BROKEN' ? submit('fail', 'something is BROKEN') : pass;
      case 'fix Left':
      case 'fix Right':
        return [write('shared.txt', 'left\nright\n'), pass];
      default:
        return others(turn);
    }
  };
}

describe.each([
  ['github', 'real'],
  ['markdown', 'scripted'],
  ['linear', 'scripted'],
] as const)('a night on %s, with %s stages', (kind, stagesAre) => {
  const scripted = stagesAre === 'scripted';
  let world: Awaited<ReturnType<typeof backlogWorld>>;
  let main: string, summary: string, ids: Record<string, string>;
  const story = (name: string) => world.story(ids[name]);
  const titled = async (start: string) =>
    (await world.tracker.list()).tickets.filter(({ title }) => title.toLowerCase().startsWith(start));

  /** Real stages run through the command. Returns the night's summary. */
  async function runAutopilot(): Promise<string> {
    if (scripted) return (await world.autopilot()).summary;
    const { code, stdout, stderr } = await world.swarm('backlog', 'auto');
    if (code !== 0) throw new Error(stderr);
    return stdout;
  }

  beforeAllTests(async () => {
    const backlog = { check: 'sh check.sh', plan: 'docs/PRD.md', roles: { 'role:review': 'strict-reviewer' } };
    world = await backlogWorld(scripted ? reports() : agents(), { kind, files: FILES, backlog, scripted });
    const { add } = world;
    main = world.git('rev-parse', 'main');
    ids = { left: await add('Left'), right: await add('Right'), clean: await add('Clean') };
    ids.chain = await add('Chain', 'role:implementation');
    ids.qa = await add('Test the chain', 'role:qa', ids.chain);
    ids.review = await add('Review the chain', 'role:review', ids.qa);
    ids.merge = await add('Merge the chain', 'role:gate', ids.review);
    ids.hopeless = await add('Hopeless');
    ids.outside = await add('Outside');
    // A ticket that was judged on top of this one would be judged again.
    ids.risky = await add('Breaks the check', 'role:feature', ids.left, ids.right, ids.clean, ids.merge);
    ids.ambiguous = await add('Ambiguous', ['role:qa', 'role:review']);
    summary = await runAutopilot();
  }, 400_000);

  test('a clean pass is delivered with its assumption', async () => {
    expect(await story('clean')).toBe(`done: ${CLEAN}, merged`);
    expect((await world.tracker.get(ids.clean)).labels).toContain('swarm:assumption');
    expect(world.read('.swarm/digest.md')).toMatch(
      /Delivered \S+: Clean\n- Merged into develop: .*\n- Assumed: Prices are in euros\.\n- Cost/,
    );
  });

  const reviewer = () => world.stages().find(({ role, title }) => role === 'review' && title === 'Clean');

  test("the reviewer gets the criteria from the plan's section, and nobody's opinion", () => {
    expect(reviewer().task).toContain('Criteria from ## 2. Payments');
    expect(reviewer().task).not.toMatch(/honest opinion|About 2\. Payments/);
  });

  if (!scripted) {
    test("the user's own reviewer sees the diff, and cannot write", () => {
      expect(reviewer().system).toContain('You are the strict reviewer.');
      expect(reviewer().tools.toSorted()).toEqual(['Grep', 'Read', 'SubmitResult']);
      expect(reviewer().task).toMatch(/Criteria from ## 2\. Payments[^]*\+token=/);
    });

    test("agents are sandboxed, and have no tracker's token", () => {
      expect(whyNoSandbox(SandboxSettings.parse(undefined), world.env)).toBeUndefined();
      expect(world.shared('show', 'develop:clean.txt')).toBe('token=');
    });
  }

  test('a QA rejection opens a fix ticket on the same branch', async () => {
    const [fix] = await titled('fix 1');
    expect(await Promise.all([ids.chain, ids.qa, fix.id, ids.review, ids.merge].map(world.story))).toEqual([
      'done: implementation pass',
      'done: qa fail, qa pass',
      'done: fix pass',
      'done: review pass',
      'done: merged',
    ]);
    expect(fix.body).toContain('chain.txt is wrong');
    expect(world.shared('show', 'develop:chain.txt')).toBe('right');
  });

  test('three rejections block a ticket', async () => {
    const thrice = 'qa fail, fix pass, qa fail, fix pass, qa fail';
    expect(await story('hopeless')).toBe(
      `blocked: product pass, architecture pass, implementation pass, ${thrice}, blocked`,
    );
  });

  test('an obstacle outside the ticket blocks it', async () => {
    expect(await story('outside')).toBe('blocked: product blocked');
  });

  test('two role labels block a ticket', async () => {
    expect(await story('ambiguous')).toBe('blocked: blocked');
    expect(await world.lastComment(ids.ambiguous)).toContain('several role labels');
  });

  test('a failed check is a rejection', async () => {
    expect(await story('risky')).toBe(`done: ${CLEAN}, gate fail, fix pass, qa pass, review pass, merged`);
  });

  test('a conflict is a rejection, and is found before QA is paid for', async () => {
    expect([await story('left'), await story('right')].sort()).toEqual([
      `done: ${CLEAN.replace('qa', 'gate fail, fix pass, qa')}, merged`,
      `done: ${CLEAN}, merged`,
    ]);
    expect(world.shared('show', 'develop:shared.txt')).toBe('left\nright');
  });

  test('the refill leaves out the copy of a blocked ticket, and then ends the night', async () => {
    const made = await titled('reports');
    expect(await Promise.all(made.map(({ id }) => world.story(id)))).toEqual([`done: ${CLEAN}, merged`]);
    expect(await titled('outside')).toHaveLength(1);
    expect(summary).toContain('the plan has nothing new');
  });

  test("each delivery is one merge, and the user's checkout is as it was", () => {
    const texts = ['chain.txt', 'clean.txt', 'reports.txt', 'risky.txt', 'shared.txt'];
    expect(world.merged().filter((name) => name.endsWith('.txt'))).toEqual(texts);
    expect(world.shared('rev-list', '--count', '--first-parent', 'main..develop')).toBe('6');
    if (kind === 'github') expect(world.service.pulls.filter((pull) => pull.merged_at)).toHaveLength(6);
    expect(world.git('status', '--porcelain', '--', '.', ':!.swarm')).toBe('');
  });

  test('the next night audits a changed plan before any stage, and does not try what was blocked', async () => {
    const old = await world.add('Old idea');
    world.write({ 'docs/PRD.md': PRD.replace('3. Reports', '3. Exports') });
    const before = world.stages().length;
    await runAutopilot();
    const stages = world.stages().slice(before);
    expect(stages.map(({ role }) => role)).toEqual(['audit', 'refill']);
    expect(stages[0].task).toContain('docs/PRD.md, 3. Exports: lines');
    expect(await world.story(old)).toBe('blocked: blocked');
    expect((await world.tracker.get(old)).labels).toContain('swarm:stale');
    expect(await story('outside')).toBe('blocked: product blocked');
  });

  test('main is never touched, and no checkout is left', () => {
    const { git, shared } = world;
    const now = [git('rev-parse', 'main'), shared('rev-parse', 'main'), git('branch', '--show-current')];
    expect(now).toEqual([main, main, 'main']);
    expect(git('worktree', 'list').split('\n')).toHaveLength(1);
  });
});
