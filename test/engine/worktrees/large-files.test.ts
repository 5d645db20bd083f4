import { statSync } from 'node:fs';
import { applyPatch } from 'diff';
import { expect, test } from 'vitest';
import { lineDiff } from '../../../src/workspace/merge/diff';
import { mergeEntry } from '../../../src/workspace/merge/three-way';
import { byAgent, setUp } from '../../support/harness';
import { bash } from '../../support/repository';
import { delegate } from '../../support/scripts';

const BASE = Array.from({ length: 400_000 }, (_, index) => `line ${index}\n`).join('');
const edited = (text: string, ...pairs: [number, string][]) =>
  pairs.reduce((result, [line, to]) => result.replace(`line ${line}\n`, to), text);
const entry = (text: string) => ({ bytes: Buffer.from(text) });
const merge = (ours: string, theirs: string) => mergeEntry(entry(ours), { from: entry(BASE), to: entry(theirs) });

test('a few edits in a large text are shown exactly, and a rewrite is counted', () => {
  const after = edited(BASE, [0, ''], [1000, 'a\nb\nc\n'], [200_000, 'x\n'], [399_999, 'end']);
  const { diff, added, removed } = lineDiff(Buffer.from(BASE), Buffer.from(after));
  expect([added, removed, applyPatch(BASE, `${diff}\n`) === after]).toEqual([5, 4, true]);
  expect(diff).toContain('@@ -199998,7 +199999,7 @@');
  expect(lineDiff(undefined, Buffer.from(BASE))).toEqual({
    diff: expect.stringContaining('Too large to show'),
    added: 400_000,
    removed: 0,
  });
});

test('edits to a large text merge, also on neighbouring lines, and a conflict is marked', () => {
  const mine: [number, string][] = [
    [0, ''],
    [5000, 'mine\n'],
    [300_000, 'same\n'],
  ];
  const theirs: [number, string][] = [
    [5001, 'theirs\nmore\n'],
    [300_000, 'same\n'],
    [399_999, 'end'],
  ];
  const clean = merge(edited(BASE, ...mine), edited(BASE, ...theirs));
  expect([clean.clean, clean.entry.bytes.toString() === edited(BASE, ...mine, ...theirs)]).toEqual([true, true]);

  const conflict = merge(edited(BASE, [9, 'mine\n']), edited(BASE, [9, 'theirs\n']));
  expect(conflict.clean).toBe(false);
  expect(conflict.entry.bytes.toString('utf8', 0, 200)).toMatch(
    /line 8\n<{7}.*\nmine\n={7}\ntheirs\n>{7}.*\nline 10\n/,
  );

  const rewritten = BASE.toUpperCase();
  const whole = merge(rewritten, BASE.replaceAll('line', 'row'));
  expect([whole.clean, whole.entry.bytes.toString() === rewritten]).toEqual([false, true]);
});

test('a generated file of 40 MB is merged, listed and restored in a small heap', async () => {
  const world = await setUp(
    byAgent({ root: [delegate('kid', { isolation: 'worktree' })], kid: [bash('seq 5200000 > generated.txt')] }),
  );
  world.env.NODE_OPTIONS = '--max-old-space-size=150';
  expect(await world.swarm('run', 'Generate.', '--mode', 'auto', ...world.modelFlags)).toMatchObject({ code: 0 });
  expect(statSync(world.path('generated.txt')).size).toBeGreaterThan(40_000_000);
  expect((await world.swarm('changes')).stdout).toContain('generated.txt  +5200000 -0');
  expect(await world.swarm('restore')).toMatchObject({ code: 0 });
  expect(world.exists('generated.txt')).toBe(false);
});
