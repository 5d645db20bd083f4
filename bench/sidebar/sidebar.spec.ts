import { cpus } from 'node:os';
import { conversationTab } from '../../test/e2e/room-to-work';
import { sidebarOf } from '../../test/e2e/sidebar-page';
import { expect, test } from '../../test/e2e/support';
import { AGENTS, LAST_WORDS, load, REQUESTS } from './load';
import { Results, timeAnswer, type Answer } from './stopwatch';

const SAMPLES = Number(process.env.SAMPLES ?? 20);
const ANSWER_MS = 100;
const STOP_ALL_MS = 500;

const LOG = '[role=log]';
const BUSY: Answer = ['[aria-busy=true]'];
const rowThatReads = (start: string) => `[role=treeitem][aria-label^="${start}"]`;

test('the sidebar with 1,000 agents and a log of 10,000 entries', async ({ open }) => {
  test.setTimeout(900_000);
  const code = await open({
    script: load,
    files: { 'notes.txt': 'A room is never booked twice.\n' },
    config: { concurrency: 2000, max_cost: 0, max_tokens: 0, models: { 'custom/scripted': { context_window: 1e9 } } },
  });
  const { page, sidebar, model } = code;
  const { box, tree, log, row, button, tab, show, send } = sidebarOf(code);
  const search = sidebar.getByRole('textbox', { name: 'Search agents' });
  await show();
  await send(`agent budget ${AGENTS}. Carry the load`);
  await expect(button(`${AGENTS}/${AGENTS} agents`)).toBeVisible({ timeout: 400_000 });
  await expect.poll(model.inFlight, { timeout: 100_000 }).toBeGreaterThan(REQUESTS * 0.95);

  const results = new Results();
  const measure = async (
    action: string,
    answer: Answer,
    act: () => Promise<unknown>,
    sign?: Answer,
    webview = sidebar,
  ) => {
    const { from, answered, until } = await timeAnswer(webview, answer, act, sign);
    results.add(action, answered - from, ANSWER_MS);
    if (sign) results.add(`${action}, until the extension's result shows`, until - from);
  };
  const repeat = async (step: (sample: number) => Promise<unknown>) => {
    for (let sample = 0; sample < SAMPLES; sample++) await step(sample);
  };
  const key = (name: string) => () => page.keyboard.press(name);
  const taskOf = (worker: number): Answer => [LOG, `Do the worker-${worker} part.`];

  try {
    await row('worker-0,').click();
    await repeat((sample) =>
      measure('open a log for the first time', taskOf(2 * sample + 2), () => row(`worker-${2 * sample + 2},`).click()),
    );
    await repeat((sample) => measure('open the next log by key', taskOf(2 * SAMPLES + sample + 1), key('ArrowDown')));
    await repeat(async () => {
      const [selected] = await Promise.all([tree.getAttribute('aria-activedescendant'), tree.focus()]);
      const moved = `[role=tree]:not([aria-activedescendant="${selected}"])`;
      await measure('jump a page in the tree', [`.app:has(${moved}) ${LOG} .entry > *`], key('PageDown'), [moved]);
    });
    await tree.press('Home');
    // The coordinator's log quotes the archivist, and would pass for it.
    await row('worker-0,').click();
    await expect(log).toContainText(taskOf(0)[1]);
    await repeat(async () => {
      await measure('open the long log', [LOG, LAST_WORDS], () => row('archivist').click());
      await measure('open a short log again', taskOf(0), () => row('worker-0,').click());
    });

    await row('archivist').click();
    await repeat(async () => {
      const fold = () => log.getByRole('button', { name: 'Receipt' }).click();
      await measure('unfold or fold in the log', [`${LOG} [aria-expanded=true]`], fold);
      await measure('unfold or fold in the log', [`${LOG}:not(:has([aria-expanded=true]))`], fold);
    });
    await repeat(async () => {
      await measure('go to either end of the long log', [LOG, 'Do the archivist part.'], () => log.press('Home'));
      await measure('go to either end of the long log', [LOG, LAST_WORDS], key('End'));
      await measure('switch between Log and Info', ['.facts'], () => tab('Info').click());
      await measure('switch between Log and Info', [LOG, LAST_WORDS], () => tab('Log').click());
    });

    await row('lead-0,').click();
    await repeat(async () => {
      await measure('fold or unfold a team', [`${rowThatReads('lead-0,')}[aria-expanded=false]`], key('ArrowLeft'));
      await measure('fold or unfold a team', [`${rowThatReads('lead-0,')}[aria-expanded=true]`], key('ArrowRight'));
    });
    await repeat(async () => {
      const filter = () => button(/^Failed: /).click();
      await measure('set or clear a filter', ['.team', 'No agent matches.'], filter);
      await measure('set or clear a filter', ['.team', 'lead-0'], filter);
    });
    await repeat(async () => {
      await search.fill('worker-');
      await expect(row('worker-0,')).toBeVisible();
      await measure('type in the tree’s search', ['[role=tree]', 'worker-90'], key('9'));
    });
    await search.fill('');
    await box.focus();
    await repeat((sample) => measure('type in the composer', ['#composer', 'x'.repeat(sample + 1)], key('x')));

    await row('worker-0,').click();
    await repeat(async (sample) => {
      await box.fill(`Note ${sample}.`);
      await measure('send a message', [LOG, `Note ${sample}.`], key('Enter'), BUSY);
      await expect(box).toBeEmpty();
    });
    await repeat(async (sample) => {
      await row(`worker-${sample},`).click();
      const [stopping, stopped] = ['stopping', 'stopped'].map((word) => rowThatReads(`worker-${sample}, ${word}`));
      await measure('stop one agent', [stopped], key('Delete'), [stopping]);
    });
    await repeat(async () => {
      await measure('pause or continue', ['[aria-label="Continue the run"]'], () => button('Pause').click(), BUSY);
      await measure('pause or continue', ['[aria-label="Pause"]'], () => button('Continue the run').click(), BUSY);
    });

    await tree.press('Home');
    await row('archivist').click();
    const tabDrawn = page.waitForFunction(() => document.querySelector('.tabs-container .tab') && Date.now());
    const { from: opening, until: acknowledged } = await timeAnswer(sidebar, BUSY, key('Control+Enter'));
    results.add('open in the editor', acknowledged - opening, ANSWER_MS);
    results.add('open in the editor, until the tab shows', (await (await tabDrawn).jsonValue()) - opening);
    const editor = await conversationTab(code, 'archivist');
    results.add('open in the editor, until VS Code has loaded its page', Date.now() - opening);
    await repeat(async (sample) => {
      await editor.search.fill(`x${sample}x9`);
      await expect(editor.matches).toHaveText('10 of 10');
      const found: Answer = [`${LOG} [aria-current]`, `x${sample}x90`];
      await measure('search the long log', found, key('0'), ['[role=search] input', `x${sample}x90`], editor.frame);
    });
    await code.screenshot('sidebar-load');
    await code.command('View: Close All Editors');

    const inFlight = model.inFlight();
    const closed = expect
      .poll(model.inFlight, { intervals: [5] })
      .toBe(0)
      .then(Date.now);
    const stopped: Answer = [rowThatReads('coordinator, stopped')];
    const { from, until } = await timeAnswer(sidebar, stopped, () => button('Stop all').click());
    results.add(`Stop All, until ${inFlight} requests have ended`, (await closed) - from, STOP_ALL_MS);
    results.add('Stop All, until the tree shows it', until - from, STOP_ALL_MS);
  } finally {
    console.log(`${cpus().length} × ${cpus()[0].model}`);
    results.print();
  }
});
