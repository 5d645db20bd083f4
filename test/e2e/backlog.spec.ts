import { once } from 'node:events';
import { createServer } from 'node:http';
import { submit, team } from '../backlog/support/team';
import { sidebarOf } from './sidebar-page';
import { expect, test } from './support';

const ticket = (title: string, more = '') =>
  `---\ntitle: ${title}\nlabels: [role:feature]\n${more}---\n\nGuests need it.\n`;

test('a ticket runs from the Backlog view, and its merge waits for the user', async ({ open }) => {
  const code = await open({
    script: team(({ role, step, title }) => {
      if (title === 'Never ends') return new Promise(() => undefined);
      if (role !== 'po') return undefined;
      return step === 0
        ? 'Who is it for?'
        : submit('pass', 'Agreed.', { tickets: [{ title: 'Sign in', body: 'For guests.' }] });
    }),
    config: { mode: 'auto', backlog: { check: 'true' } },
    files: {
      '.swarm/backlog/T-1.md': ticket('List the rooms'),
      '.swarm/backlog/T-2.md': ticket('Book a room', 'blocked_by: [T-1]\n'),
      '.swarm/backlog/T-3.md': ticket('Take payments', 'state: blocked\n'),
    },
    prepare: (scratch) => (scratch.commitAll(), scratch.git('branch', 'develop')),
  });
  const { page, scratch } = code;
  const row = (name: string | RegExp) => page.locator('.part.sidebar').getByRole('treeitem', { name });
  await code.activityIcon.click();
  const header = page.getByRole('button', { name: 'Backlog Section' });
  await header.click();
  await row('T-1 List the rooms, ready').hover();
  // A tree draws only the rows that fit, so the view is dragged taller.
  const { x, y } = await header.boundingBox();
  await page.mouse.move(x + 100, y);
  await page.mouse.down();
  await page.mouse.move(x + 100, 480, { steps: 5 });
  await page.mouse.up();
  await expect(row('T-2 Book a room, waiting')).toBeVisible();
  await expect(row('T-3 Take payments, blocked')).toBeVisible();

  await row('T-1 List the rooms, ready').hover();
  await row('T-1 List the rooms, ready').getByRole('button', { name: 'Run Ticket' }).click();
  await expect(row(/Merge T-1/)).toBeVisible({ timeout: 120_000 });
  await expect(code.sidebar.getByText('T-1 review: List the rooms').first()).toBeVisible();
  await row('T-1 List the rooms, running').locator('.monaco-tl-twistie').click();
  await expect(row('qa: pass')).toBeVisible();
  await code.screenshot('backlog');
  expect(scratch.git('rev-parse', 'develop')).toBe(scratch.git('rev-parse', 'main'));

  await row(/Merge T-1/).click();
  await code.dialog.getByRole('button', { name: 'Merge' }).click();
  await expect(code.notifications.filter({ hasText: 'Delivered T-1' })).toBeVisible({ timeout: 60_000 });
  await expect(row('T-2 Book a room, ready')).toBeVisible();
  expect(scratch.git('show', 'develop:list-the-rooms.txt')).toBe('built');

  const say = async (text: string) => {
    await sidebarOf(code).box.fill(text);
    await sidebarOf(code).button('Send').click();
  };
  await say('/po A sign-in page');
  await expect(code.sidebar.getByText('Who is it for?')).toBeVisible();
  await say('For guests');
  await row(/proposes a ticket/).click();
  await code.quickInput.getByRole('button', { name: 'OK' }).click();
  await expect(row('T-4 Sign in, ready')).toBeVisible();

  await code.command('Swarm: Preview Backlog Autopilot');
  await expect(page.locator('.view-line', { hasText: /T-2\s+Book\sa\sroom/ })).toBeVisible();
  await code.command('Swarm: Start Backlog Autopilot');
  await expect(code.dialog).toContainText('T-2  Book a room');
  await code.screenshot('backlog-autopilot');
  await code.dialog.getByRole('button', { name: 'Start' }).click();
  await expect(code.notifications.filter({ hasText: 'The autopilot has ended' })).toBeVisible({ timeout: 150_000 });
  expect(scratch.git('ls-tree', '--name-only', 'develop')).toMatch(/book-a-room.txt[^]*sign-in.txt/);

  await test.step('the digest opens, and an empty queue is news, not an error', async () => {
    await code.command('Swarm: Open Delivery Digest');
    await expect(code.tab(/digest/i)).toBeVisible();
    await say('/next');
    await expect(code.notifications.filter({ hasText: 'No ticket is ready' }).locator('.codicon-info')).toBeVisible();
  });

  await test.step('a new ticket is run with /issue, stopped and archived', async () => {
    await code.command('Swarm: New Ticket');
    await code.answer("The new ticket's title", 'Never ends');
    await expect(code.tab('T-5.md')).toBeVisible();
    await say('/issue T-5');
    await expect.poll(code.model.inFlight).toBe(1);
    await code.command('Swarm: Stop Backlog Work');
    await expect.poll(code.model.inFlight).toBe(0);
    await expect(row('T-5 Never ends, ready')).toBeVisible();
    await code.screenshot('backlog-stopped');

    await code.command('Swarm: Archive Backlog and Start Afresh');
    await row(/Archive the/).click();
    await code.dialog.getByRole('button', { name: 'Archive' }).click();
    await expect(row(/T-5 Never ends/)).toBeHidden();
    await expect.poll(() => scratch.exists('.swarm/backlog/archive/T-5.md')).toBe(true);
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
