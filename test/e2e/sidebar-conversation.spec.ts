import { delegate, gate, refuse } from '../support/scripts';
import { checksAndAttempts } from './checks-and-attempts';
import { fanOut } from './fan-out';
import { sidebarOf } from './sidebar-page';
import { byAgent, call, expect, hang, IN_FIRST_THEME, test } from './support';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const markup = (address: string) =>
  `<b id="bold">raw</b> ![pixel](${address}/pixel.png) [settings](command:workbench.action.openSettings) and \`notes.txt:2\``;

const todos = [
  { content: 'Read the <b>design</b>', status: 'completed' },
  { content: 'Write the routes', status: 'in_progress' },
  { content: 'Test them against a real database, with bookings that overlap', status: 'pending' },
];

const buildTheApi = byAgent({
  root: [[delegate('api'), delegate('tests', { after: ['api'] }), call('Wait')], 'The API is built.'],
  api: [call('TodoWrite', { todos }), hang],
});

/** Streams the start of a reply. Returns what ends it with a call. */
function startReply({ response }, content: string) {
  const send = (delta, finish_reason?) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send({ content });
  return ({ name, args }) => {
    const called = { index: 0, id: 'late', type: 'function', function: { name, arguments: JSON.stringify(args) } };
    send({ tool_calls: [called] }, 'tool_calls');
    response.end('data: [DONE]\n\n');
  };
}

test('checklists, the conversation, the changes, pauses and the composer', async ({ open }) => {
  let keyIsWrong = true;
  const checks = checksAndAttempts();
  const group = fanOut();
  const lastWords = gate('The very end.');
  const blankImage = gate('OK.');
  const story = byAgent({
    root: [
      () => ({
        text: markup(code.model.url),
        calls: [delegate('<i>tester</i>'), delegate('reader', { budget: 1 })],
        tokens: { input: 5000, output: 10 },
      }),
      'Waiting.',
    ],
    '<i>tester</i>': [
      call('Write', { file_path: 'sum.txt', content: 'export const sum = 1;\n' }),
      call('Bash', { command: 'sleep 600', run_in_background: true }),
      call('Bash', { command: 'touch by-shell.txt; exit 3' }),
      'All tests pass.',
    ],
    reader: [Array.from({ length: 250 }, () => call('ListAgents')), lastWords.reply],
  });
  const code = await open({
    script(turn) {
      if (turn.task.includes('Say OK.')) return blankImage.reply(turn);
      if (turn.task.includes(group.task)) return group.script(turn);
      if (turn.task.includes(checks.task)) return checks.script(turn);
      if (turn.task.includes('Plan the site')) return hang(turn);
      if (turn.agent === 'api' || turn.task.includes('Build the API')) return buildTheApi(turn);
      return keyIsWrong ? refuse(401, 'Incorrect API key')(turn) : story(turn);
    },
    files: { 'notes.txt': 'one\ntwo\n', '.swarm/config.yaml': 'permission:\n  bash: allow\n  edit: allow\n' },
    settings: IN_FIRST_THEME,
  });
  const { sidebar, page, model, scratch } = code;
  const { box, log, row, button, tab, show, send, expectAccessible } = sidebarOf(code);
  const field = (name: string) => sidebar.getByRole('spinbutton', { name });

  await test.step('a repository’s rules wait to be accepted', async () => {
    await show();
    await expect(sidebar.getByRole('group', { name: /repository/ })).toContainText(/bash.*edit|edit.*bash/s);
    await code.screenshot('sidebar-repository', 'sidebar');
    await button('Accept').click();
    await expect(button('Accept')).toBeHidden();
  });

  await test.step('the tree shows checklists, and who starts after whom', async () => {
    await send('Build the API');
    await expect(row('api, Write the routes, checklist 1 of 3 done')).toBeVisible();
    await expect(row('tests, starts after api')).toBeVisible();
    await row('api').click();
    await button('Checklist').click();
    await expect(log.getByRole('listitem')).toHaveText(todos.map(({ content }) => content));
    await expectAccessible();
    await code.screenshot('sidebar-checklist', 'sidebar');
  });

  await test.step('an agent stops in mid-reply, and a run that did nothing says so', async () => {
    await expect.poll(() => model.turnsOf('api').length).toBe(2);
    await row('api').hover();
    await button('Stop api').click();
    await expect.poll(model.inFlight).toBe(0);
    await expect(row('tests, blocked')).toBeVisible();
    await row('coordinator, done').click();
    await expect(log).toContainText(/The API is built\..*No agent wrote a file or ran a command/);
    await code.screenshot('sidebar-nothing-done', 'sidebar');
  });

  await test.step('a message waits below the reply and holds its call, and a stopped reply stays', async () => {
    const request = async (step: number) => {
      const find = () => model.turns.find((turn) => turn.task.includes('Plan the site') && turn.step === step);
      await expect.poll(() => Boolean(find())).toBe(true);
      return find();
    };
    await code.command('Swarm: New Run');
    await expect(log).toBeHidden();
    await send('Plan the site');
    const endWith = startReply(await request(0), 'I will start a writer.');
    await send('Do not start anyone.');
    await expect(log).toContainText(/I will start a writer\..*Do not start anyone\..*Queued, not read yet/);
    await expectAccessible();
    await code.screenshot('sidebar-queued', 'sidebar');

    endWith(delegate('writer'));
    startReply(await request(1), 'Then the plan is');
    await expect(log).toContainText(/writer.*not run.*Do not start anyone\..*Then the plan is/);
    await expect(log).not.toContainText('Queued');
    await button('Stop all').click();
    await expect(log).toContainText(/Then the plan is.*The reply was cut off here/);
    await expect(log).toContainText('Receipt');
    await expect(log).not.toContainText('Says so');
    await code.screenshot('sidebar-held', 'sidebar');
  });

  await test.step('a refused draft stays, also while the sidebar is hidden', async () => {
    await code.command('Swarm: New Run');
    await expect(log).toBeHidden();
    await box.fill('@nobody do it');
    await box.press('Enter');
    await expect(sidebar.getByRole('alert')).toContainText('nobody');
    await page
      .locator('.activitybar')
      .getByRole('tab', { name: /^Explorer/ })
      .click();
    await expect(box).toBeHidden();
    await show();
    await expect(box).toHaveValue('@nobody do it');
    await box.fill('@revi');
    await expect(sidebar.getByRole('option').first()).toContainText('reviewer');
    await box.press('Tab');
    await expect(box).toHaveValue('@reviewer ');
  });

  await test.step('a wrong key and then the cap pause the run', async () => {
    await button(/^Limits/).click();
    await field('Cap in tokens').fill('4000');
    await button('Apply').click();
    await send('Test the sum');
    await expect(button('Change Key or Model…')).toBeVisible();
    await code.screenshot('sidebar-wrong-key', 'sidebar');
    keyIsWrong = false;
    await button('Continue').click();
    await expect(field('Cap in tokens')).toHaveValue('8000');
    await code.screenshot('sidebar-cap', 'sidebar');
    await field('Cap in tokens').fill('0');
    await button('Raise and Continue').click();
    await expect(row('<i>tester</i>, done · command failed')).toBeVisible();
  });

  await test.step('a model’s markup stays text, and its file names open', async () => {
    await log.press('Home');
    await expect(log).toContainText('<b id="bold">raw</b> [image: pixel] settings');
    await expect(sidebar.locator('#root').locator('b, i, img, [href]')).toHaveCount(0);
    await expect(log.getByRole('link', { name: 'settings' })).toHaveCount(0);
    await log.getByRole('link', { name: 'notes.txt:2' }).click();
    await expect(code.tab('notes.txt')).toBeVisible();
    await expect(code.statusBar).toContainText('Ln 2');
  });

  await test.step('a long log follows its end unless it is scrolled up', async () => {
    await row('reader').click();
    await expect.poll(() => model.turnsOf('reader').length).toBe(2);
    await expect(log.getByText('thinking')).toBeInViewport();
    expect(await log.getByRole('button', { name: 'ListAgents' }).count()).toBeLessThan(50);
    await log.hover();
    await page.mouse.wheel(0, -10_000);
    await expect(log.getByText('Do the reader part.')).toBeInViewport();
    lastWords.open();
    await expect(row('reader, done')).toBeVisible();
    await expect(log.getByText('Do the reader part.')).toBeInViewport();
    await button('Go to the end').click();
    await expect(log.getByText('The very end.')).toBeInViewport();
  });

  await test.step('a receipt shows a failed command, in every theme', async () => {
    await row('<i>tester').click();
    await expect(log).toContainText(/All tests pass\..*The last command failed: touch by-shell.txt; exit 3/);
    await button('Write').click();
    await expect(log.getByRole('group', { name: 'Diff' })).toContainText('+export const sum = 1;');
    await button('Receipt').click();
    await code.inEachTheme(sidebar, async (theme) => {
      await expectAccessible();
      await code.screenshot(`sidebar-receipt-${theme}`, 'sidebar');
    });
    await expect(log).toContainText('Left running: sleep 600');
    await button('Stop sleep 600').click();
    await expect(button('Stop sleep 600')).toBeHidden();
    await expect(log).not.toContainText('running');
  });

  await test.step('changes are undone, put back, and restored from the checkpoint', async () => {
    const present = () => ['sum.txt', 'by-shell.txt'].filter(scratch.exists);
    await tab('Changes').click();
    await button('Undo').click();
    await expect.poll(present).toEqual([]);
    await button('Redo').click();
    await expect.poll(present).toEqual(['sum.txt', 'by-shell.txt']);
    await button('sum.txt').click();
    await expect(code.tab(/sum\.txt/)).toBeVisible();
    await tab('Whole run').click();
    await expect(sidebar.getByRole('list', { name: 'Changed files' })).toContainText('by-shell.txt');
    await button('Restore Checkpoint…').click();
    await expectAccessible();
    await code.screenshot('sidebar-checkpoint', 'sidebar');
    await button('Restore').click();
    await expect.poll(present).toEqual([]);
    await button('Undo the Restore').click();
    await expect.poll(present).toEqual(['sum.txt', 'by-shell.txt']);
  });

  await test.step('a file and a pasted image go with a message to one agent', async () => {
    await row('reader').click();
    await tab('Log').click();
    await expect(log.getByText('The very end.')).toBeInViewport();
    await log.press('Home');
    await expect(button('Go to the end')).toBeVisible();
    await box.fill('Look at #not');
    await sidebar.getByRole('option', { name: 'notes.txt' }).click();
    await box.evaluate((element, base64) => {
      const clipboardData = new DataTransfer();
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      clipboardData.items.add(new File([bytes], 'shot.png', { type: 'image/png' }));
      element.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
    }, PIXEL);
    await expect(sidebar.getByText('attaching…')).toBeVisible();
    await expect(button('Send')).toHaveAttribute('aria-busy', 'true');
    await code.screenshot('attaching', 'sidebar');
    blankImage.open();
    await expect(sidebar.getByRole('list', { name: 'Attachments' })).toHaveText('notes.txtshot.png');
    await box.press('Enter');
    await expect.poll(() => model.turnsOf('reader').at(-1).news).toMatch(/Look at #notes\.txt.*notes\.txt.*\.png/s);
    await expect(log.getByRole('link', { name: 'shot.png' })).toBeInViewport();
    await expect(sidebar.getByRole('list', { name: 'Attachments' })).toBeHidden();
    await expect(sidebar.locator('[aria-busy=true]')).toHaveCount(0);
  });

  await checks.steps(code);
  await group.steps(code);
});
