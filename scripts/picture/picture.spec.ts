import { expect, test } from '../../test/e2e/support';
import { HOTEL_TASK, hotelStory } from '../../test/support/hotel-story';

test('takes media/sidebar.png', async ({ open }) => {
  const code = await open({
    // The run comes to rest halfway: one team is done, one agent is at work, and one waits for approval.
    script: hotelStory({ withSlowAgent: true }),
    config: { mode: 'edits', models: { 'custom/scripted': { price: { input: 3, output: 15 } } } },
    settings: { 'editor.minimap.enabled': false, 'breadcrumbs.enabled': false, 'editor.wordWrap': 'on' },
  });
  const { page, sidebar } = code;
  await page.setViewportSize({ width: 1120, height: 780 });
  await code.activityIcon.click();
  await code.sidebarWidth(420);
  await sidebar.getByRole('textbox', { name: 'Message' }).fill(HOTEL_TASK);
  await page.keyboard.press('Enter');
  await expect(sidebar.getByRole('treeitem', { name: /^Frontend, done/ })).toBeVisible();
  await expect(sidebar.getByRole('button', { name: /^Allow/ }).first()).toBeVisible();
  await sidebar.getByRole('treeitem', { name: /^handlers/ }).click();
  await expect(sidebar.getByRole('log')).toContainText('Wrote the rooms.');
  await sidebar.getByRole('tab', { name: 'Changes' }).click();
  await sidebar.getByRole('button', { name: /^rooms\.mjs/ }).click();
  await expect(page.locator('.monaco-diff-editor .line-insert').first()).toBeVisible();
  await sidebar.getByRole('tab', { name: 'Log' }).click();
  await expect(sidebar.getByRole('log')).toContainText('Wrote the rooms.');
  await page.mouse.move(800, 700);
  await page.screenshot({ path: 'media/sidebar.png' });
});
