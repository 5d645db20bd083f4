import { expect, onTestFinished, test } from 'vitest';
import { LiveProject } from '../../src/definitions/live-project';
import { whyUnusable } from '../../src/definitions/project';
import { load } from './support';

function follow() {
  const { reload, write } = load({ '~/.swarm/config.yaml': 'budget: 3' });
  const reloads: string[] = [];
  const live = new LiveProject(reload, (latest) => reloads.push(whyUnusable(latest)));
  onTestFinished(() => live.dispose());
  return { live, reloads, save: (text: string) => write({ '~/.swarm/config.yaml': text }) };
}

test('the project follows its files, and the last good one holds while they are broken', async () => {
  const { live, reloads, save } = follow();
  save('budget: 4');
  await expect.poll(() => live.project.config.budget).toBe(4);
  save('budget: [');
  await expect.poll(() => reloads.at(-1)).toContain('config.yaml');
  expect(live.project.config.budget).toBe(4);
  save('budget: 5');
  await expect.poll(() => live.project.config.budget).toBe(5);
});

test('a refresh reads at once, and reports only a change', () => {
  const { live, reloads, save } = follow();
  const first = live.project;
  expect(live.refresh()).toBe(first);
  save('budget: 4');
  expect(live.refresh().config.budget).toBe(4);
  expect(reloads).toEqual(['']);
});
