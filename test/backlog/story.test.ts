import { describe, expect, test } from 'vitest';
import { SandboxSettings, whyNoSandbox } from '../../src/workspace/sandbox/sandbox';
import { call } from '../support/model-server';
import { gate } from '../support/scripts';
import { bash, submit, type StageTurn } from './support/team';
import { backlogWorld, CLEAN, TRACKERS } from './support/world';

const section = (title: string) => `## ${title}\n\n${`About ${title}.\n`.repeat(897)}\n`;
const PRD = `# The app\n\n${['1. Booking', '2. Payments', '3. Reports'].map(section).join('')}`;

const FILES = {
  'docs/PRD.md': PRD,
  'shared.txt': 'start\n',
  'check.sh': 'if grep -rq BROKEN --include=*.txt .; then echo "something is BROKEN"; exit 1; fi\n',
  '.claude/agents/strict-reviewer.md':
    '---\nname: strict-reviewer\ndescription: Reviews.\ntools: Read, Grep, Write\n---\nYou are the strict reviewer.\n',
};

/** What the team does wherever it does not simply pass. */
function script() {
  const pass = submit('pass', 'My honest opinion is that it is perfect.');
  const rightHasStarted = gate(pass);
  return async ({ role, title, step, task, results }: StageTurn) => {
    const verdictOf = (finding: string) =>
      results[0].includes('Exit code 0') ? pass : submit('fail', 'No.', { findings: [finding] });
    switch (`${role} ${title.replace(/^Fix \d of \S+: /, '')}`.trim()) {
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
        return [bash('echo wrong > chain.txt'), pass];
      case 'qa Test the chain':
        return step === 0 ? bash('touch qa-was-here.txt && grep right chain.txt') : verdictOf('chain.txt is wrong');
      case 'fix Chain':
        return [bash('echo right > chain.txt'), pass];
      case 'qa Hopeless':
        return submit('fail', 'Still wrong.', { findings: ['It cannot work.'] });
      case 'product Outside':
        return submit('blocked', 'The payment provider has not sent a key.');
      case 'implementation Breaks the check':
        return [bash('echo BROKEN > risky.txt'), pass];
      case 'fix Breaks the check':
        return task.includes('something is BROKEN')
          ? [bash('echo mended > risky.txt'), pass]
          : submit('blocked', 'No output.');
      case 'implementation Left':
        await rightHasStarted.reply(undefined);
        return [bash('echo left > shared.txt'), pass];
      case 'implementation Right':
        rightHasStarted.open();
        return [bash('echo right > shared.txt'), pass];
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

describe.each(TRACKERS)('a night on %s', (kind) => {
  test('delivers what passes, blocks what does not, and never touches main', { timeout: 400_000 }, async () => {
    const backlog = { check: 'sh check.sh', plan: 'docs/PRD.md', roles: { 'role:review': 'strict-reviewer' } };
    const world = await backlogWorld(script(), { kind, files: FILES, backlog });
    const { add, story, tracker, git, shared, stages, lastComment } = world;
    expect(whyNoSandbox(SandboxSettings.parse(undefined), world.env)).toBeUndefined();
    const main = git('rev-parse', 'main');
    const [left, right, clean] = [await add('Left'), await add('Right'), await add('Clean')];
    const chain = await add('Chain', 'role:implementation');
    const qa = await add('Test the chain', 'role:qa', chain);
    const review = await add('Review the chain', 'role:review', qa);
    const merge = await add('Merge the chain', 'role:gate', review);
    const [hopeless, outside, risky] = [await add('Hopeless'), await add('Outside'), await add('Breaks the check')];
    const ambiguous = await add('Ambiguous', ['role:qa', 'role:review']);

    const night = await world.swarm('backlog', 'auto');
    expect(night, night.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('the plan has nothing new') });
    const titled = async (start: string) =>
      (await tracker.list()).tickets.filter(({ title }) => title.toLowerCase().startsWith(start));

    // A clean pass, from the section of the PRD that it needed.
    expect(await story(clean)).toBe(`done: ${CLEAN}, merged`);
    expect((await tracker.get(clean)).labels).toContain('swarm:assumption');
    expect(shared('show', 'develop:clean.txt')).toBe('token=');
    expect(world.read('.swarm/digest.md')).toMatch(
      /Delivered \S+: Clean\n- Merged into develop: .*\n- Assumed: Prices are in euros\.\n- Cost/,
    );
    const reviewer = stages().find(({ role, title }) => role === 'review' && title === 'Clean');
    expect(reviewer.system).toContain('You are the strict reviewer.');
    expect(reviewer.tools.toSorted()).toEqual(['Grep', 'Read', 'SubmitResult']);
    expect(reviewer.task).toMatch(/Criteria from ## 2\. Payments[^]*\+token=/);
    expect(reviewer.task).not.toMatch(/honest opinion|About 2\. Payments/);

    // A QA rejection, then a fix ticket on the same branch.
    const [fix] = await titled('fix 1');
    expect(await Promise.all([chain, qa, fix.id, review, merge].map(story))).toEqual([
      'done: implementation pass',
      'done: qa fail, qa pass',
      'done: fix pass',
      'done: review pass',
      'done: merged',
    ]);
    expect(fix.body).toContain('chain.txt is wrong');
    expect(shared('show', 'develop:chain.txt')).toBe('right');

    const thrice = 'qa fail, fix pass, qa fail, fix pass, qa fail';
    expect(await story(hopeless)).toBe(
      `blocked: product pass, architecture pass, implementation pass, ${thrice}, blocked`,
    );
    expect(await story(outside)).toBe('blocked: product blocked');
    expect(await story(ambiguous)).toBe('blocked: blocked');
    expect(await lastComment(ambiguous)).toContain('several role labels');

    // A failed check and a conflict are rejections.
    const fixed = `done: ${CLEAN}, gate fail, fix pass, qa pass, review pass, merged`;
    expect(await story(risky)).toBe(fixed);
    // The conflict is found before QA is paid for.
    expect([await story(left), await story(right)].sort()).toEqual([
      `done: ${CLEAN.replace('qa', 'gate fail, fix pass, qa')}, merged`,
      `done: ${CLEAN}, merged`,
    ]);
    expect(shared('show', 'develop:shared.txt')).toBe('left\nright');

    // The refill, without the copy of a blocked ticket.
    expect(await Promise.all((await titled('reports')).map(({ id }) => story(id)))).toEqual([`done: ${CLEAN}, merged`]);
    expect(await titled('outside')).toHaveLength(1);
    expect(world.merged().filter((name) => name.endsWith('.txt'))).toEqual([
      'chain.txt',
      'clean.txt',
      'reports.txt',
      'risky.txt',
      'shared.txt',
    ]);
    expect(shared('rev-list', '--count', '--first-parent', 'main..develop')).toBe('6');
    if (kind === 'github') expect(world.service.pulls.filter((pull) => pull.merged_at)).toHaveLength(6);
    expect(git('status', '--porcelain', '--', '.', ':!.swarm')).toBe('');

    // A changed PRD is audited before any stage, and what was blocked is not tried again.
    const old = await add('Old idea');
    world.write({ 'docs/PRD.md': PRD.replace('3. Reports', '3. Exports') });
    const before = stages().length;
    expect((await world.swarm('backlog', 'auto')).code).toBe(0);
    expect(
      stages()
        .slice(before)
        .map(({ role }) => role),
    ).toEqual(['audit', 'refill']);
    expect(stages()[before].task).toContain('docs/PRD.md, 3. Exports: lines');
    expect(await story(old)).toBe('blocked: blocked');
    expect((await tracker.get(old)).labels).toContain('swarm:stale');
    expect(await story(outside)).toBe('blocked: product blocked');

    expect([git('rev-parse', 'main'), shared('rev-parse', 'main'), git('branch', '--show-current')]).toEqual([
      main,
      main,
      'main',
    ]);
    expect(git('worktree', 'list').split('\n')).toHaveLength(1);
  });
});
