import { expect, type Code } from './support';
import { expectAccessible } from './support/accessibility';

/** The sidebar's parts, found as a screen reader finds them. */
export function sidebarOf({ page, sidebar, activityIcon }: Code) {
  const box = sidebar.getByRole('textbox', { name: 'Message' });
  return {
    box,
    tree: sidebar.getByRole('tree', { name: 'Agents' }),
    log: sidebar.getByRole('log'),
    card: sidebar.getByRole('region', { name: 'Waiting for you' }),
    row: (name: string) => sidebar.getByRole('treeitem', { name: new RegExp(`^${name}`) }),
    button: (name: string | RegExp) => sidebar.getByRole('button', { name, exact: true }),
    tab: (name: string) => sidebar.getByRole('tab', { name }),
    async show() {
      await activityIcon.click();
      await expect(box).toBeVisible();
    },
    async send(text: string) {
      await box.fill(text);
      await box.press('Enter');
      await expect(box).toBeEmpty();
    },
    async press(...keys: string[]) {
      for (const key of keys) await page.keyboard.press(key);
    },
    expectAccessible: () => expectAccessible(sidebar),
  };
}
