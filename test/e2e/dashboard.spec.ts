import type { Turn } from '../support/model-server';
import { delegate, gate } from '../support/scripts';
import { byAgent, call, expect, IN_FIRST_THEME, test } from './support';
import { expectAccessible } from './support/accessibility';

const DESIGN = `# Plan

\`\`\`mermaid
flowchart LR
  page --> server --> rooms
\`\`\`

\`\`\`mermaid
flowchart LR
  page --> [[
\`\`\`

<b>Raw</b> ![logo](https://example.invalid/logo.png) [Run me](command:workbench.action.files.newUntitledFile)

See [the API](api.md).
`;

function writeDocuments({ task }: Turn) {
  const folder = /design documents in (\S+)\/\./.exec(task)[1];
  const documents = { 'about.md': DESIGN, 'api.md': '# Endpoints' };
  return Object.entries(documents).map(([name, content]) => call('Write', { file_path: `${folder}/${name}`, content }));
}

test('the dashboard follows a run, draws its documents and comes back after a reload', async ({ open }) => {
  const slow = gate('Done.');
  const code = await open({
    script: byAgent({
      root: [writeDocuments, [delegate('Backend', { budget: 1 }), delegate('page')], 'Waiting.'],
      Backend: [delegate('handlers'), 'Waiting.'],
      handlers: [slow.reply],
    }),
    settings: IN_FIRST_THEME,
  });
  const { panel, page } = code;
  const timeline = panel.getByRole('tree', { name: 'Timeline' });
  const lane = (name: RegExp) => timeline.getByRole('treeitem', { name });
  const details = panel.getByRole('region', { name: 'Selected agent' });

  await test.step('without a run, it offers to start one', async () => {
    await code.command('Swarm: Open Dashboard');
    await code.notifications.getByRole('button', { name: 'Start Swarm' }).click();
    await code.answer('What should the swarm do?', 'agent budget 3. Build a hotel app');
    await expect.poll(() => code.model.turnsOf('handlers').length).toBe(1);
  });

  await test.step('it follows a live run', async () => {
    await code.command('Swarm: Open Dashboard');
    await expect(panel.getByRole('status')).toHaveText('Running');
    await expect(lane(/^page, done/)).toBeVisible();
    await expect(lane(/^Backend, waiting/)).toBeVisible();
    await expect(lane(/^handlers, working, on the critical path/)).toBeVisible();
    slow.open();
    await expect(panel.getByRole('status')).toHaveText('Done');
    await expect(panel.getByRole('region', { name: 'What held it up?' })).toContainText('handlers in model calls');
    await expect(panel.getByRole('tree', { name: 'Team' }).getByRole('treeitem')).toHaveCount(4);
    await expect(panel.getByRole('row', { name: /^custom\/scripted/ })).toContainText('unknown');
    await expect(panel.locator('main')).not.toContainText('$0');
  });

  await test.step('it works by keyboard', async () => {
    await panel.getByRole('button', { name: 'Critical path only' }).press('Enter');
    await expect(timeline.getByRole('treeitem')).toHaveCount(3);
    for (const key of ['Tab', 'End']) await page.keyboard.press(key);
    await expect(details).toContainText('Backend › handlers');
    for (const key of ['ArrowLeft', 'ArrowLeft']) await page.keyboard.press(key);
    await expect(lane(/^Backend/)).toHaveAttribute('aria-expanded', 'false');
    await expect(timeline.getByRole('treeitem')).toHaveCount(2);
    for (const key of ['Tab', 'End']) await page.keyboard.press(key);
    await expect(details).toContainText('Do the page part.');
    await page.keyboard.press('Enter');
    await expect(code.sidebar.getByRole('treeitem', { name: /^page/ })).toHaveAttribute('aria-selected', 'true');
  });

  await test.step('it is accessible in three themes', async () => {
    await code.inEachTheme(panel, () => expectAccessible(panel));
  });

  await test.step('it draws diagrams, and keeps the rest of a document inert', async () => {
    await panel.getByRole('tab', { name: 'Overview' }).press('ArrowRight');
    const article = panel.getByRole('article');
    const diagram = article.getByRole('img', { name: /^Diagram/ });
    await expect.poll(() => diagram.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBeGreaterThan(0);
    expect(decodeURIComponent(await diagram.getAttribute('src'))).toContain('rooms');
    await expect(article.getByRole('figure', { name: /cannot be drawn/ })).toContainText('page --> [[');
    await expect(article).toContainText('<b>Raw</b>');
    await expect(article.locator('img')).toHaveCount(1);
    await expect(article.getByRole('link', { name: 'Run me' })).toHaveCount(0);
    await expectAccessible(panel);
    await article.getByRole('link', { name: 'the API' }).click();
    await expect(article.getByRole('heading')).toHaveText('Endpoints');
  });

  await test.step('it comes back from behind an editor, and after a reload', async () => {
    await panel.getByRole('link', { name: 'Open in editor' }).click();
    await expect(code.tab(/^api\.md/)).toHaveAttribute('aria-selected', 'true');
    await code.tab(/^Dashboard/).click();
    await expect(panel.getByRole('article').getByRole('heading')).toHaveText('Endpoints');
    await code.reload();
    await expect(panel.getByRole('article').getByRole('heading')).toHaveText('Endpoints');
    await expect(panel.getByRole('status')).toHaveText('Done');
  });
});
