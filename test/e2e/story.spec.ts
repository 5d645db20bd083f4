import { execFileSync } from 'node:child_process';
import { HOTEL_TASK, hotelStory } from '../support/hotel-story';
import { sidebarOf } from './sidebar-page';
import { expect, test } from './support';

test('three levels of agents build a hotel app while the user approves, stops and steers', async ({ open }) => {
  const code = await open({ script: hotelStory({ withSlowAgent: true }), config: { mode: 'edits' } });
  const { model, scratch } = code;
  const { row, card, button, log, send } = sidebarOf(code);
  await code.command('Swarm: Start Swarm');
  await code.answer('What should the swarm do?', HOTEL_TASK);

  await test.step("a grandchild's command waits for the user, and only it", async () => {
    await expect(card).toContainText('Backend › api-tests');
    await expect(card).toContainText('node --test api/rooms.test.mjs');
    await expect(row('api-tests')).toHaveAttribute('aria-level', '3');
    await expect(row('Frontend')).toContainText('done');
    await expect(code.statusBar).toContainText('Swarm: 1 waiting for you');
    await expect(code.activityIcon.locator('.badge')).toHaveText('1');
    await row('handlers').click();
    await expect(log).toContainText('Adding the availability check.');
    await code.screenshot('story-approval');
  });

  await test.step('with the sidebar hidden, a notification leads back to it', async () => {
    await code.activityIcon.click();
    const notification = code.notifications.filter({ hasText: 'Backend › api-tests wants to run' });
    await expect(notification).toHaveCount(1);
    await notification.getByRole('link', { name: 'Show' }).click();
    await expect(card).toBeVisible();
    await expect(notification).toBeHidden();
  });

  await test.step('the user stops one agent and steers another', async () => {
    await row('research').hover();
    await button('Stop research').click();
    await expect(row('research')).toContainText('stopped');
    await row('Backend').click();
    await send('Prices are in euros.');
    await expect(log).toContainText('Prices are in euros.');
    await button('Allow').click();
    await expect(row('api-tests')).toContainText('done');
    await expect.poll(() => model.turnsOf('Backend').some(({ news }) => news.includes('in euros'))).toBe(true);
  });

  await expect(card).toContainText('node server.mjs');
  await button('Allow').click();
  await row('coordinator').click();
  await expect(log).toContainText('built and running');
  const address = /http:\/\/127\.0\.0\.1:\d+\//.exec(
    await log.getByText('built and running').locator('..').innerText(),
  )[0];

  await test.step('the app runs and passes its own test', async () => {
    expect(await (await fetch(`${address}rooms`)).json()).toMatchObject([{ name: 'Garden room' }]);
    const output = execFileSync(process.execPath, ['--test', 'api/rooms.test.mjs'], {
      cwd: scratch.folder,
      env: scratch.env,
    });
    expect(String(output)).toContain('pass 1');
  });

  await test.step('the same team fixes the page', async () => {
    await send('the page is blank, fix it');
    await expect(log).toContainText('Fixed: the page now has its heading.');
    expect(await (await fetch(address)).text()).toContain('<h1>Hotel</h1>');
    await expect(button('7/10 agents')).toBeVisible();
    await code.screenshot('story-report');
  });

  await test.step('the agent that the run defined is kept as a file', async () => {
    await row('api-tests').click();
    await button('Save as agent file').click();
    await expect(code.tab('api-tester.md')).toBeVisible();
    expect(scratch.read('.swarm/agents/api-tester.md')).toContain('You test.');
  });

  await test.step('the app that still runs behind a new run is in the status bar, which leads back', async () => {
    await code.command('Swarm: Pause Run');
    await expect(code.notifications.filter({ hasText: 'nothing to pause' })).toBeVisible();
    await code.command('Swarm: New Run');
    await expect(row('coordinator')).toBeHidden();
    await code.statusBar.getByText('Swarm: 1 still running').click();
    await expect(button('Stop node server.mjs')).toBeVisible();
  });

  await test.step('closing the window ends the app', async () => {
    await code.page.goto('about:blank');
    await expect
      .poll(() =>
        fetch(address).then(
          () => 'up',
          () => 'down',
        ),
      )
      .toBe('down');
  });
});
