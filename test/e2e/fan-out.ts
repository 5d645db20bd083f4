import { delegate, gate, refuse } from '../support/scripts';
import { sidebarOf } from './sidebar-page';
import { byAgent, call, expect, hang, test, type Code } from './support';

const task = 'Translate the pages';
const pages = ['home', '<b>about</b>', 'prices', 'contact', 'terms', 'jobs'];

/** The steps that show a group, for a window that is open already. */
export function fanOut() {
  let isMended = false;
  const slow = gate('Done.');
  const script = byAgent({
    root: [
      [delegate('translate', { task: `${task}: {item}`, for_each: pages }), call('Wait')],
      'Some failed.',
      'All done.',
    ],
    'translate#2': [(turn) => (isMended ? 'Done.' : refuse(400, 'Bad page.')(turn))],
    'translate#5': [slow.reply],
    'translate#6': [(turn) => (isMended ? 'Done.' : hang(turn))],
  });

  const steps = (code: Code) =>
    test.step('a group is one row, which stops and retries its items', async () => {
      const { row, button, log, send, tree, press, expectAccessible } = sidebarOf(code);
      await code.command('Swarm: New Run');
      await expect(log).toBeHidden();
      await send(task);
      await expect(row('translate')).toHaveAccessibleName(/3 of 6 done, 1 failed/);
      await expect(tree.getByRole('treeitem')).toHaveCount(2);
      await expect(log).toContainText('translate, 6 agents');
      await code.screenshot('group', 'sidebar');
      slow.open();
      await expect(row('translate')).toHaveAccessibleName(/4 of 6 done/);
      await button('Stop translate').click();
      await expect(log).toContainText('4 of 6 done, 1 failed, 1 stopped');
      const summary = log.locator('.group-summary');
      await expect(summary).toContainText(/<b>about<\/b> failed.*Bad page.*jobs stopped/);
      await expect(summary).not.toContainText(/SendMessage|\.txt/);
      await code.screenshot('group-summary', 'sidebar');
      await summary.getByRole('link', { name: 'All reports' }).click();
      await expect(code.tab(/^group-/)).toBeVisible();
      await tree.focus();
      await press('ArrowDown', 'ArrowRight');
      await expect(row('<b>about</b>')).toContainText('failed');
      await expectAccessible();
      await code.screenshot('group-unfolded', 'sidebar');
      isMended = true;
      await button('Retry the failed items of translate').click();
      await expect(row('translate')).toHaveAccessibleName(/6 of 6 done/);
      await expect(log).toContainText('All done.');
    });
  return { task, script, steps };
}
