import { hang } from '../support/model-server';
import { delegate } from '../support/scripts';
import { sidebarOf } from './sidebar-page';
import { byAgent, call, expect, test } from './support';

const todos = [
  { content: 'Read the <b>design</b>', status: 'completed' },
  { content: 'Write the routes', status: 'in_progress' },
  { content: 'Test them against a real database, with bookings that overlap', status: 'pending' },
];

test('checklists, order, a stop in mid-reply, and a run that did nothing', async ({ open }) => {
  const code = await open({
    script: byAgent({
      root: [[delegate('api'), delegate('tests', { after: ['api'] }), call('Wait')], 'The API is built.'],
      api: [call('TodoWrite', { todos }), hang],
    }),
  });
  const { log, row, button, show, send, expectAccessible } = sidebarOf(code);
  await show();
  await send('Build the API');

  await expect(row('api, Write the routes, checklist 1 of 3 done')).toBeVisible();
  await expect(row('tests, starts after api')).toBeVisible();
  await row('api').click();
  await button('Checklist').click();
  await expect(log.getByRole('listitem')).toHaveText(todos.map(({ content }) => content));
  await expectAccessible();
  await code.screenshot('sidebar-checklist', 'sidebar');

  await button('Stop api').click();
  await expect.poll(code.model.inFlight).toBe(0);
  await expect(row('tests, blocked')).toBeVisible();
  await row('coordinator, done').click();
  await expect(log).toContainText(/The API is built\..*No agent wrote a file or ran a command/);
  await code.screenshot('sidebar-nothing-done', 'sidebar');
});
