import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bash, submit } from '../support/team';
import { reportingCheck, userOf } from '../support/user';
import { backlogWorld } from '../support/world';

const SEED = Number(process.env.SWARM_SEED ?? 12);
const NIGHTS = Number(process.env.SWARM_NIGHTS ?? 4);
const ACTS = ['edit', 'comment', 'blocker', 'close', 'check', 'rules', 'commit', 'reset', 'branch'] as const;

/**
 * A moment is a request to the model, a run of the check or a call to the tracker. Counting those, and not time, lets
 * a seed repeat its night. The last moments before a merge matter most, so acts also count on from a review or a check.
 */
const plans = fc.array(
  fc.record({
    act: fc.constantFrom(...ACTS),
    from: fc.constantFrom('anywhere', 'qa', 'review', 'check'),
    wait: fc.nat(6),
  }),
  { minLength: 5, maxLength: 7 },
);

test.each(fc.sample(plans, { seed: SEED, numRuns: NIGHTS }).map((plan, night) => ({ plan, night })))(
  'night $night: whatever the user changes and when, each merge is of what QA, review and the check saw',
  { timeout: 300_000 },
  async ({ plan }) => {
    /** What each judge last saw of each chain. */
    const seen: Record<string, { tree: string; task: string }> = {};
    let checked: { version: string; tree: string };
    const check = await reportingCheck((run) => ((checked = run), moment('check')));
    const world = await backlogWorld(
      async ({ role, title, step, task, results }) => {
        await moment(role);
        if (role !== 'qa' && role !== 'review') return undefined;
        if (step === 0) return bash("git rev-parse 'HEAD^{tree}'");
        seen[`${role} ${/One|Two/.exec(title)}`] = { tree: /[\da-f]{40}/.exec(results[0])[0], task };
        return submit('pass', 'Good.');
      },
      { files: { 'rules.md': 'Rule 0.' }, backlog: { check: check(), rules: 'rules.md', parallel: 1 } },
    );
    const { git, tracker } = world;
    const user = userOf(world);
    const chains = { One: [await world.add('One')], Two: [await world.add('Two', 'role:implementation')] };
    chains.Two.push(await world.add('Ship Two', 'role:gate', chains.Two[0]));

    // What the user has done, kept apart from anything that Swarm records.
    const words = { One: ['The body of One.'], Two: ['The body of Two.'] };
    const [ownFiles, withdrawn, resetAway, merged] = [{ One: [], Two: [] }, new Set(), [], []];
    let [version, rule, count, develop] = [0, 0, 0, git('rev-parse', 'develop')];
    const mine: string[] = [];

    async function act(kind: (typeof ACTS)[number]) {
      const title = (['One', 'Two'] as const).find((one) => !merged.includes(one) && !withdrawn.has(one)) ?? 'Two';
      const [owner, last] = [chains[title][0], chains[title].at(-1)];
      const text = `Wish ${++count}.`;
      if (kind === 'edit') user.edit(owner, `The body of ${title}.`, `The body of ${title}. ${text}`);
      if (kind === 'comment') user.comment(last, text);
      if (kind === 'edit' || kind === 'comment') words[title].push(text);
      if (kind === 'check') user.configure({ check: check(++version) });
      if (kind === 'rules') world.write({ 'rules.md': `Rule ${++rule}.` });
      if (kind === 'commit') mine.push(user.commit('develop', `mine-${count}.txt`));
      if (kind === 'reset' && mine.includes(develop)) {
        resetAway.push(develop);
        git('update-ref', 'refs/heads/develop', 'develop^');
      }
      if (kind === 'branch' && git('branch', '--list', `swarm/${owner}`) && seen[`qa ${title}`]) {
        user.commit(`swarm/${owner}`, `added-${count}.txt`);
        ownFiles[title].push(`added-${count}.txt`);
      }
      // Only the first is withdrawn, so that every night has a merge to look at.
      if ((kind === 'blocker' || kind === 'close') && title === 'One' && seen['review One']) {
        await (kind === 'close' ? tracker.setState(owner, 'done') : tracker.addBlocker(owner, 'T-99'));
        withdrawn.add(title);
      }
      develop = git('rev-parse', 'develop');
    }

    const faults: string[] = [];
    function inspectMerge() {
      const [head, subject, tree] = git('log', '-1', '--format=%H%n%s%n%T', 'develop').split('\n');
      if (head === develop) return;
      develop = head;
      const [title] = /One|Two/.exec(subject);
      merged.push(title);
      const insist = (holds: unknown, what: string) => holds || faults.push(`${subject}: ${what}`);
      for (const role of ['qa', 'review']) {
        const saw = seen[`${role} ${title}`];
        insist(saw?.tree === tree, `${role} saw another tree`);
        for (const text of [...words[title], `Rule ${rule}.`])
          insist(saw?.task.includes(text), `${role} missed ${text}`);
      }
      insist(checked.tree === tree && checked.version === String(version), 'another check, or on another tree');
      insist(!withdrawn.has(title), 'it was closed or blocked');
      const [history, files] = [git('rev-list', 'develop'), world.merged()];
      for (const commit of resetAway) insist(!history.includes(commit), 'a commit that was reset away is back');
      for (const file of [`${title.toLowerCase()}.txt`, ...ownFiles[title]]) insist(files.includes(file), `no ${file}`);
    }

    const pending = [{ act: 'commit', from: 'anywhere', wait: 0 } as const, ...plan];
    let left: number | undefined;
    async function moment(kind: string) {
      inspectMerge();
      const [next] = pending;
      if (next && (next.from === 'anywhere' || next.from === kind)) left ??= next.wait;
      if (left === undefined || left-- > 0) return;
      left = undefined;
      await act(pending.shift().act);
    }

    await world.during({ autopilot: world.limits() }, (backlog) => {
      for (const name of ['list', 'get', 'comment'] as const) {
        const call = backlog['session'].store.tracker[name].bind(backlog['session'].store.tracker);
        backlog['session'].store.tracker[name] = async (...args) => (await moment('tracker'), call(...args));
      }
      return backlog.runAutopilot();
    });
    inspectMerge();

    expect(faults, JSON.stringify(plan)).toEqual([]);
    // A rule that merged nothing would pass too.
    for (const title of ['One', 'Two'].filter((one) => !withdrawn.has(one) && !merged.includes(one)))
      expect(await world.lastComment(chains[title].at(-1)), JSON.stringify(plan)).toContain('started over 5 times');
    expect(merged.length).toBeGreaterThan(0);
  },
);
