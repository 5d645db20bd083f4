import { readFileSync } from 'node:fs';
import type { FrameLocator } from '@playwright/test';
import { bash, delegate } from '../support/scripts';
import { sidebarOf } from './sidebar-page';
import { byAgent, expect, test, type Code } from './support';

const task = 'Tidy up';
const config = { fast_model: 'custom/scripted', strong_model: 'custom/large' };
const script = byAgent({
  root: [{ calls: [delegate('left'), delegate('right')], tokens: { input: 9000, output: 0 } }, 'Waiting.'],
  left: [bash('node -p 7')],
  right: [bash('node -p 7')],
});

const files = {
  'page1.js': 'first page',
  'src/app.js': 'the saved app\n',
  'big.png': 'x'.repeat(4_300_000),
  'notes.txt': 'some notes',
  '.swarm/agents/revisao.md': '---\nname: Revisão\ndescription: Reviews.\n---\nReview.',
  '.swarm/agents/broken.md': '---\ndescription: Checks.\npermission: [\n---\nCheck.',
};
const ICON = readFileSync('media/icon.png');

/** The steps that show that what is set in the composer is what runs. They share another test's window and reload. */
export function composerChoices() {
  return { task, script, files, config, setChoices, afterReload };
}

async function setChoices(code: Code) {
  const { sidebar } = code;
  const { box, button } = sidebarOf(code);
  const attachments = sidebar.getByRole('list', { name: 'Attachments' });
  const field = (name: string) => sidebar.getByRole('spinbutton', { name });
  await button(/^Mode:/).click();
  await sidebar.getByRole('menuitemradio', { name: /^Edits/ }).click();
  await button(/^Limits/).click();
  await field('Cap in dollars').fill('1');
  await field('Cap in tokens').fill('4000');
  await button('Apply').click();
  await box.evaluate(
    (target, bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], 'shot.png', { type: 'image/png' }));
      target.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
    },
    [...ICON],
  );
  await expect(attachments).toHaveText('shot.png');
}

async function afterReload(code: Code, conversationTab: FrameLocator) {
  const { sidebar, page, model } = code;
  const { box, button, card, row } = sidebarOf(code);
  const attachments = sidebar.getByRole('list', { name: 'Attachments' });
  const lastTurn = () => model.turnsOf('root').findLast((turn) => turn.task.includes(task));

  await test.step('the mode, the caps and a pasted image outlast a reload', async () => {
    await code.command('Swarm: New Run');
    await expect(button('Mode: Edits')).toBeVisible();
    await expect(button(/^Limits/)).toContainText('cap $1, 4k tok');
    await expect(attachments).toHaveText('shot.png');
  });

  await test.step('a cap that is set in a conversation tab holds for the next run', async () => {
    await conversationTab.getByRole('button', { name: /^Limits/ }).click();
    await conversationTab.getByRole('spinbutton', { name: 'Cap in dollars' }).fill('3');
    await conversationTab.getByRole('button', { name: 'Apply' }).click();
    await expect(button(/^Limits/)).toContainText('cap $3, 4k tok');
  });

  await test.step('names are completed, and a file is attached or refused as it is typed', async () => {
    await box.fill('@Revisã');
    await expect(sidebar.getByRole('option')).toContainText('revisao');
    await box.fill('@brok');
    await expect(sidebar.getByRole('option')).toContainText('Its file has an error');
    await box.fill('');
    await box.pressSequentially('#notes.txt, #big.png ');
    await expect(sidebar.getByRole('alert')).toContainText('big.png is over 3.75 MB');
    await expect(attachments).toHaveText('shot.pngnotes.txt');
    await code.screenshot('sidebar-attachment-refused', 'sidebar');
    await box.fill('');
  });

  await test.step('Start Swarm takes the mode, the limits and the attachments', async () => {
    await code.command('Swarm: Start Swarm');
    await expect(code.quickInput).toContainText('edits mode · cap $3, 4k tok · 2 attached');
    await code.quickInput.locator('input[type=text]').fill('agent budget 1,000. Tidy up');
    await code.answer('1,000 agents', 'agent budget=4. Tidy up');
    await expect(sidebar.getByText('reached its cap of 4')).toBeVisible();
    await expect(button('Mode: Edits')).toBeVisible();
    await expect(attachments).toBeHidden();
    const { news, body } = lastTurn();
    expect(news).toContain('some notes');
    expect(JSON.stringify(body)).toContain(ICON.toString('base64'));
  });

  await test.step('Continue at the cap says why not, and a higher cap in the composer goes on', async () => {
    await code.command('Swarm: Continue Run');
    await expect(code.notifications.filter({ hasText: 'Raise it to go on' })).toBeVisible();
    await button(/^Limits/).click();
    const composer = sidebar.getByRole('region', { name: 'Composer' });
    await composer.getByRole('spinbutton', { name: 'Cap in tokens' }).fill('0');
    await button('Apply').click();
    await expect(card).toContainText('and 1 other want to run');
  });

  await test.step('a reason that is being typed stays when an agent leaves the card', async () => {
    await button('Deny…').click();
    const reason = card.getByRole('textbox', { name: 'Reason' });
    await reason.fill('Not now');
    const leaver = await card.getByRole('link').innerText();
    await row(leaver).hover();
    await button(`Stop ${leaver}`).click();
    await expect(card).toContainText('wants to run');
    await expect(reason).toHaveValue('Not now');
    await button('Deny').click();
    await expect(row('build, done')).toBeVisible();
  });

  await test.step('a typed model is used, and takes its tier along', async () => {
    await button(/^Model/).click();
    await expect(code.quickInput).toContainText('Strong model');
    await code.screenshot('choose-model');
    await code.answer('scripted', 'not-listed');
    const tiers = 'Fast: custom/not-listed. Strong: custom/large.';
    await expect(code.notifications.filter({ hasText: tiers })).toBeVisible();
    await expect(button('Model: custom/not-listed')).toBeVisible();
  });

  await test.step('a follow-up has its budget and an unsaved file, and Enter on an issue number sends it', async () => {
    await page.keyboard.press('F1');
    await code.quickInput.locator('input[type=text]').fill('app.js');
    await code.pick('app.js');
    await page.locator('.view-line', { hasText: 'saved' }).click();
    await page.keyboard.insertText(' with an edit');
    await expect(code.tab(/app\.js/)).toContainClass('dirty');
    await row('build').click();
    await box.fill('agent budget 8. In #src/app.js fix issue #1');
    await expect(button(/^Limits/)).toContainText('8 agents');
    await expect(sidebar.getByRole('option', { name: 'page1.js' })).toBeVisible();
    await box.press('Enter');
    await expect(button('2/8 agents')).toBeVisible();
    await expect.poll(() => lastTurn().news).toContain('the saved app with an edit');
    expect(lastTurn().news).not.toContain('page1.js');
    expect(lastTurn().body.model).toBe('not-listed');
    await code.command('File: Revert File');
  });
}
