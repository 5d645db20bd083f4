import { cpus } from 'node:os';
import type { Locator } from '@playwright/test';
import { sidebarOf } from '../../test/e2e/sidebar-page';
import { expect, test } from '../../test/e2e/support';
import { AGENTS, LAST_WORDS, load, REQUESTS } from './load';

const SAMPLES = 20;

/** Milliseconds from the input event that `act` causes to the end of the first frame in which `text` is in `where`. */
async function timeUntil(root: Locator, where: string, text: string, act: () => Promise<unknown>): Promise<number> {
  const watch = await root.evaluateHandle(
    (_, [where, text]) => ({
      took: new Promise<number>((resolve, reject) => {
        const listening = new AbortController();
        const start = ({ timeStamp }: Event) => {
          listening.abort();
          const look = () => {
            if (performance.now() - timeStamp > 30_000) return reject(new Error(`"${text}" never came to ${where}.`));
            if (!document.querySelector(where)?.textContent.includes(text)) return requestAnimationFrame(look);
            // A message that is posted in a frame callback arrives once the frame has been painted.
            const { port1, port2 } = new MessageChannel();
            port1.onmessage = () => resolve(performance.now() - timeStamp);
            port2.postMessage(null);
          };
          requestAnimationFrame(look);
        };
        for (const type of ['pointerdown', 'keydown'])
          addEventListener(type, start, { capture: true, signal: listening.signal });
      }),
    }),
    [where, text],
  );
  await act();
  return watch.evaluate(({ took }) => took);
}

function summary(samples: number[]) {
  const sorted = samples.map(Math.round).sort((a, b) => a - b);
  return { samples: sorted.length, 'median ms': sorted[sorted.length >> 1], 'slowest ms': sorted.at(-1) };
}

test('the sidebar with 1,000 agents and a log of 10,000 entries', async ({ open }) => {
  test.setTimeout(600_000);
  const code = await open({
    script: load,
    files: { 'notes.txt': 'A room is never booked twice.\n' },
    config: { concurrency: 2000, max_cost: 0, max_tokens: 0, models: { 'custom/scripted': { context_window: 1e9 } } },
  });
  const { page, sidebar, model } = code;
  const { box, row, button, show, send } = sidebarOf(code);
  const root = sidebar.locator('#root');
  const search = sidebar.getByRole('textbox', { name: 'Search agents' });
  await show();
  await send(`agent budget ${AGENTS}. Carry the load`);
  await expect(button(`${AGENTS}/${AGENTS} agents`)).toBeVisible({ timeout: 400_000 });
  await expect.poll(model.inFlight, { timeout: 100_000 }).toBeGreaterThan(REQUESTS * 0.95);

  // The coordinator's log quotes the archivist, and would pass for it.
  await row('lead-0').click();
  await expect(sidebar.getByRole('heading', { name: 'lead-0' })).toBeVisible();

  const times: Record<string, number[]> = {};
  const measure = async (name: string, where: string, text: string, act: () => Promise<unknown>) =>
    (times[name] ??= []).push(await timeUntil(root, where, text, act));

  for (let sample = 0; sample < SAMPLES; sample++) {
    await measure('select, until the long log is drawn', '[role=log]', LAST_WORDS, () => row('archivist').click());
    await measure('select, until a short log is drawn', '[role=log]', 'Do the worker-0 part.', () =>
      row('worker-0').click(),
    );
  }
  for (let sample = 0; sample < SAMPLES; sample++) {
    const name = sample % 2 ? 'worker-0' : 'archivist';
    await measure('select, until the title changes', '#agent-path', name, () => row(name).click());
  }
  await row('archivist').click();
  await box.focus();
  for (let typed = 'x'; typed.length <= SAMPLES; typed += 'x') {
    await measure('type in the composer', '#composer', typed, () => page.keyboard.press('x'));
  }
  for (let sample = 0; sample < SAMPLES; sample++) {
    await search.fill('worker-');
    await measure('type in the search', '[role=tree]', 'worker-9', () => page.keyboard.press('9'));
  }
  await search.fill('');
  await code.screenshot('sidebar-load');

  const inFlight = model.inFlight();
  const click = await root.evaluateHandle(() => ({
    at: new Promise<number>((resolve) =>
      addEventListener('pointerdown', ({ timeStamp }) => resolve(Date.now() - performance.now() + timeStamp), true),
    ),
  }));
  const ended = expect
    .poll(model.inFlight, { intervals: [5] })
    .toBe(0)
    .then(Date.now);
  await button('Stop all').click();
  times[`Stop All, until ${inFlight} requests have ended`] = [(await ended) - (await click.evaluate(({ at }) => at))];
  await expect(row('coordinator, stopped')).toBeVisible();

  console.log(`${cpus().length} × ${cpus()[0].model}`);
  console.table(Object.fromEntries(Object.entries(times).map(([name, samples]) => [name, summary(samples)])));
});
