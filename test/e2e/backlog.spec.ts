import { once } from 'node:events';
import { createServer } from 'node:http';
import path from 'node:path';
import { folderStorage } from '../../src/workspace/paths/storage';
import { takeLock } from '../../src/workspace/process/process-lock';
import { bash, submit, team } from '../backlog/support/team';
import { gate } from '../support/scripts';
import { sidebarOf } from './sidebar-page';
import { call, expect, test } from './support';

const ticket = (title: string, more = '') =>
  `---\ntitle: ${title}\nlabels: [role:feature]\n${more}---\n\nGuests need it.\n`;

const signIn = { title: 'Sign in', body: 'For guests.' };
const proposals = [
  [{ title: 'Extras' }],
  [{ title: 'Extras' }, { ...signIn, blocked_by: ['Extras'] }, { title: 'Book a room' }],
];

test('a ticket runs from the Backlog view, and its merge waits for the user', async ({ open }) => {
  const specified = gate(submit('pass', 'Specified.'));
  const code = await open({
    script: team(({ role, step, title, task }) => {
      if (task.includes('My own task')) return 'My own answer.';
      if (title === 'Never ends') return new Promise(() => undefined);
      if (title === 'List the rooms' && role === 'product') return specified.reply();
      if (title === 'List the rooms' && role === 'architecture' && step === 0)
        return call('AskUser', { question: 'Sorted by price?', options: ['By price'] });
      if (role === 'fix') return [bash('touch fixed.txt'), submit('pass', 'Fixed.')];
      if (role !== 'po') return undefined;
      return step === 0 ? 'Who is it for?' : submit('pass', 'Agreed.', { tickets: proposals[step - 1] });
    }),
    config: { mode: 'auto' },
    files: { 'README.md': '# Hotel\n' },
  });
  const { page, scratch, sidebar, model } = code;
  const { box, button, card, log } = sidebarOf(code);
  const row = (name: string | RegExp) => page.locator('.part.sidebar').getByRole('treeitem', { name });
  const notice = (hasText: string | RegExp) => code.notifications.filter({ hasText });
  const shown = sidebar.getByRole('region', { name: 'Run', exact: true });
  const say = async (text: string) => {
    await box.fill(text);
    await button('Send').click();
    await expect(box).toBeEmpty();
  };

  await test.step("the view follows a folder that is made later, and a broken ticket's row opens it", async () => {
    await code.activityIcon.click();
    const header = page.getByRole('button', { name: 'Backlog Section' });
    await header.click();
    await page.getByRole('button', { name: 'New Ticket' }).hover();
    // A tree draws only the rows that fit, so the view is dragged taller.
    const { x, y } = await header.boundingBox();
    await page.mouse.move(x + 100, y);
    await page.mouse.down();
    await page.mouse.move(x + 100, 520, { steps: 5 });
    await page.mouse.up();
    scratch.write({
      '.swarm/backlog/T-1.md': ticket('List the rooms'),
      '.swarm/backlog/T-2.md': ticket('Book a room', 'blocked_by: [T-1]\n'),
      '.swarm/backlog/T-3.md': ticket('Take payments', 'state: started\n'),
    });
    await row(/T-3.md: .*started/).click();
    await expect(code.tab('T-3.md')).toBeVisible();
    scratch.write({ '.swarm/backlog/T-3.md': ticket('Take payments', 'state: blocked\n') });
    await expect(row('T-2 Book a room, waiting')).toBeVisible();
    await expect(row('T-3 Take payments, blocked')).toBeVisible();
  });

  await test.step('what is not set up comes with buttons', async () => {
    scratch.git('init', '-b', 'main');
    await say('/issue T-1');
    await expect(notice('has none yet').getByRole('button', { name: 'Open Source Control' })).toBeVisible();
    scratch.commitAll();
    await code.command('Swarm: Start Backlog Autopilot');
    await expect(notice('cannot start').getByRole('button', { name: 'Open Configuration' })).toBeVisible();
    await code.screenshot('backlog-not-set-up');
    await notice('cannot start').getByRole('button', { name: 'Create Branch' }).click();
    await expect(notice('Created develop')).toBeVisible();
    await code.command('Notifications: Clear All Notifications');
  });

  await test.step('only the user changes the shown run, and a draft stays with its run', async () => {
    await row('T-1 List the rooms, ready').hover();
    await row('T-1 List the rooms, ready').getByRole('button', { name: 'Run Ticket' }).click();
    await expect(shown).toContainText('T-1 product: List the rooms');
    await code.command('Swarm: New Run');
    await expect(shown).toBeHidden();
    await say('My own task');
    await expect(log).toContainText('My own answer.');
    await box.fill('Meant for my own run');
    specified.open();

    await expect(notice(/T-1: .* asks: Sorted by price/)).toBeVisible();
    await expect(shown).toContainText('My own task');
    await expect(box).toHaveValue('Meant for my own run');
    await code.screenshot('backlog-stage-asks');
    await row('T-1 List the rooms, running').click();
    await expect(shown).toContainText('T-1 architecture');
    await expect(box).toBeEmpty();
    await expect(notice('Sorted by price')).toBeHidden();
    await card.getByRole('button', { name: 'By price' }).click();

    await expect(row(/Merge T-1/)).toBeVisible({ timeout: 120_000 });
    await expect(shown).toContainText('T-1 architecture');
    await code.command('Swarm: Show History');
    await code.pick('My own task');
    await expect(box).toHaveValue('Meant for my own run');
  });

  await test.step('a waiting merge is on the badge and the status bar', async () => {
    await expect(code.statusBar).toContainText('Swarm: 1 waiting for you');
    await expect(code.activityIcon).toHaveAccessibleName(/1 waiting for you in the backlog/);
    await row('T-1 List the rooms, running').locator('.monaco-tl-twistie').click();
    await expect(row('product: pass')).toBeVisible();
    await code.screenshot('backlog');
    expect(scratch.git('rev-parse', 'develop')).toBe(scratch.git('rev-parse', 'main'));
  });

  await test.step('a check that is accepted during a conversation decides the merge', async () => {
    await say('/po A sign-in page');
    await expect(log).toContainText('Who is it for?');
    scratch.write({ '.swarm/config.yaml': 'backlog:\n  check: test -f fixed.txt\n' });
    await button('Accept').click();
    await expect(button('Accept')).toBeHidden();
    const merge = async (expected: string) => {
      await notice('Merge T-1').getByRole('link', { name: 'Answer…' }).last().click({ timeout: 120_000 });
      await expect(code.dialog).toContainText(expected);
      await code.dialog.getByRole('button', { name: 'Merge' }).click();
    };
    await merge('No check is set');
    await expect(async () => {
      if (await code.dialog.isVisible()) await page.keyboard.press('Escape');
      await row(/Merge T-1/).click({ timeout: 10_000 });
      await expect(code.dialog).toContainText('test -f fixed.txt', { timeout: 10_000 });
    }).toPass();
    await code.dialog.getByRole('button', { name: 'Merge' }).click();
    await expect.poll(() => scratch.read('.swarm/backlog/T-1.md'), { timeout: 120_000 }).toContain('Fixed.');
    await merge('test -f fixed.txt');
    await expect(notice('Delivered T-1')).toBeVisible({ timeout: 60_000 });
    await expect(notice('Merge T-1')).toBeHidden();
    await expect(row('T-2 Book a room, ready')).toBeVisible();
    expect(scratch.git('ls-tree', '--name-only', 'develop')).toMatch(/fixed.txt[^]*list-the-rooms.txt/);
  });

  const startAutopilot = async () => {
    await expect(code.dialog).toContainText('Start the autopilot?');
    await code.dialog.getByRole('button', { name: 'Start' }).click();
  };

  await test.step('the autopilot runs beside a waiting proposal, and a reload loses neither', async () => {
    await say('For guests');
    await expect(row(/proposes a ticket/)).toBeVisible();
    await code.command('Swarm: Preview Backlog Autopilot');
    await expect(page.locator('.view-line', { hasText: /T-2\s+Book\sa\sroom/ })).toBeVisible();
    await code.command('Swarm: New Ticket');
    await code.answer("The new ticket's title", 'Never ends');
    await expect(code.tab('T-4.md')).toBeVisible();
    await code.command('Swarm: Start Backlog Autopilot');
    await startAutopilot();
    await expect(notice('Delivered T-2')).toBeVisible({ timeout: 150_000 });
    await expect(shown).toContainText('Product owner: A sign-in page');

    await code.reload();
    await expect(row(/The autopilot stopped/)).toBeVisible();
    await expect(row(/proposes a ticket/)).toBeVisible();
    await expect(shown).toContainText('Product owner: A sign-in page');
    await expect.poll(model.inFlight).toBe(0);
    await code.screenshot('backlog-reloaded');
  });

  await test.step('the proposal waits while another process holds the backlog, and the autopilot goes on when asked', async () => {
    let lock;
    // The extension host from before the reload gives up the lock as it ends.
    await expect
      .poll(() => (lock = takeLock(path.join(folderStorage(scratch.env, scratch.folder), 'backlog-lock'))))
      .toHaveProperty('release');
    await row(/proposes a ticket/).click();
    await code.quickInput.getByRole('button', { name: 'OK' }).click();
    await expect(notice(/held by .* The proposal still waits/)).toBeVisible();
    lock.release();
    await notice('The autopilot stopped').getByRole('link', { name: 'Go On…' }).click();
    await startAutopilot();
    await expect.poll(model.inFlight).toBe(1);
  });

  await test.step("a follow-up replaces the proposal, which is created under the autopilot's lease", async () => {
    await say('Add signing in');
    await expect(notice('"Book a room" is left out as a duplicate of T-2')).toBeVisible();
    await row(/proposes 2 tickets/).click();
    await expect(row(/proposes a ticket/)).toBeHidden();
    await code.quickInput
      .getByRole('checkbox', { name: /^Extras/ })
      .first()
      .click();
    await code.quickInput.getByRole('button', { name: 'OK' }).click();
    await expect(code.dialog).toContainText('"Sign in" depends on "Extras", which you left out.');
    await code.screenshot('backlog-lost-blocker');
    await code.dialog.getByRole('button', { name: 'Create Anyway' }).click();
    await expect(notice('Created T-5.')).toBeVisible();
    await expect(notice('The product owner proposes')).toBeHidden();
  });

  await test.step('Stop All stops the autopilot while no stage is shown', async () => {
    await code.command('Swarm: Stop All');
    await expect(notice('The autopilot has ended. You stopped the work.')).toBeVisible();
    await expect.poll(model.inFlight).toBe(0);
    await expect(row('T-4 Never ends, ready')).toBeVisible();
  });

  await test.step('the digest opens, the backlog is archived, and an empty queue is news, not an error', async () => {
    await code.command('Swarm: Open Delivery Digest');
    await expect(code.tab(/digest/i)).toBeVisible();
    await code.command('Swarm: Archive Backlog and Start Afresh');
    await row(/Archive the/).waitFor();
    await code.statusBar.getByText('Swarm: 1 waiting for you').click();
    await code.dialog.getByRole('button', { name: 'Archive' }).click();
    await expect.poll(() => scratch.exists('.swarm/backlog/archive/T-5.md')).toBe(true);
    await expect(row(/T-4 Never ends/)).toBeHidden();
    await say('/next');
    await expect(notice('No ticket is ready').locator('.codicon-info')).toBeVisible();
  });
});

test("a tracker's token is asked for, and the stored one is sent", async ({ open }) => {
  const tokens = [];
  const linear = createServer((request, response) => {
    tokens.push(request.headers.authorization);
    const errors = [{ message: 'Authentication required', extensions: { type: 'authentication error' } }];
    response.writeHead(401, { 'content-type': 'application/json' }).end(JSON.stringify({ errors }));
  }).unref();
  await once(linear.listen(0, '127.0.0.1'), 'listening');
  const code = await open({
    env: { LINEAR_API_URL: `http://127.0.0.1:${linear.address().port}/graphql` },
    config: { backlog: { tracker: 'linear', team: 'ENG' } },
  });
  await code.activityIcon.click();
  await code.page.getByRole('button', { name: 'Backlog Section' }).click();
  const rows = code.page.locator('.part.sidebar').getByRole('treeitem');
  const problem = rows.first();
  await expect(problem).toContainText('LINEAR_API_KEY');
  await rows.filter({ hasText: 'Set Tracker Token' }).click();
  await code.pick('Linear');
  await code.answer('Your Linear token', ' made-up ');
  await expect(problem).toContainText('Linear does not accept the key');
  expect([...new Set(tokens)]).toEqual(['made-up']);
  await code.screenshot('backlog-wrong-token');
});
