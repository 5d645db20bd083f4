import { expect, type Page } from '@playwright/test';

const WEBVIEW = 'iframe.webview[src*="extensionId=swarm.swarm"]';

export const THEMES = {
  dark: { name: 'Dark Modern', class: 'vs-dark' },
  light: { name: 'Light Modern', class: 'vs' },
  contrast: { name: 'Dark High Contrast', class: 'hc-black' },
};

/** One window of VS Code, driven as a user drives it. */
export function workbench(page: Page) {
  const quickInput = page.locator('.quick-input-widget');
  const inner = (outer: string) => page.frameLocator(outer).frameLocator('#active-frame');
  const activityIcon = page.locator('.activitybar').getByRole('tab', { name: /^Swarm/ });
  const rowOf = (text: string | RegExp) => quickInput.locator('.monaco-list-row', { hasText: text }).first();

  const code = {
    page,
    quickInput,
    sidebar: inner(`${WEBVIEW}[src*="purpose=webviewView"]`),
    /** The webview in an editor tab. */
    panel: inner(`${WEBVIEW}:not([src*="purpose=webviewView"])`),
    statusBar: page.locator('.statusbar'),
    notifications: page.locator('.notifications-toasts .notification-list-item'),
    /** A modal message. */
    dialog: page.locator('.monaco-dialog-box'),
    tab: (name: string | RegExp) => page.locator('.tabs-container').getByRole('tab', { name }),

    /** Runs a command from the palette, as in `command('Swarm: Start Swarm')`. */
    async command(title: string) {
      const row = quickInput.locator('.monaco-list-row', { has: page.getByText(title, { exact: true }) }).first();
      // The palette does not refresh when an extension's commands arrive, and a webview can take the focus from it.
      await expect(async () => {
        if (await quickInput.isVisible()) await page.keyboard.press('Escape');
        await page.keyboard.press('F1');
        await quickInput.locator('input[type=text]').fill(`>${title}`, { timeout: 3000 });
        await row.click({ timeout: 3000 });
      }).toPass({ timeout: 60_000 });
    },
    /** Chooses a row of the open quick pick. */
    pick: (text: string | RegExp) => rowOf(text).click(),
    /** Answers the input box that shows `prompt`. */
    async answer(prompt: string | RegExp, text: string) {
      await expect(quickInput).toContainText(prompt);
      await quickInput.locator('.quick-input-box input').fill(text);
      await page.keyboard.press('Enter');
    },
    async theme(theme: keyof typeof THEMES) {
      await code.command('Preferences: Color Theme');
      await quickInput.getByPlaceholder(/color theme/i).fill(THEMES[theme].name);
      await code.pick(THEMES[theme].name);
      await expect(page.locator('.monaco-workbench')).toContainClass(THEMES[theme].class);
    },
    /** Drags the side bar's edge. */
    async sidebarWidth(width: number) {
      const box = await page.locator('.part.sidebar').boundingBox();
      await page.mouse.move(box.x + box.width + 1, box.y + 15);
      await page.mouse.down();
      await page.mouse.move(box.x + width + 1, box.y + 15, { steps: 3 });
      await page.mouse.up();
    },
    /** Saves test-results/screenshots/NAME.png. */
    async screenshot(name: string, part: 'window' | 'sidebar' = 'window') {
      const clip = part === 'sidebar' ? await page.locator('.part.sidebar').boundingBox() : undefined;
      await page.screenshot({ path: `test-results/screenshots/${name}.png`, clip });
    },
    activityIcon,
    ready: () => expect(activityIcon).toBeVisible({ timeout: 120_000 }),
    async reload() {
      await Promise.all([page.waitForEvent('load', { timeout: 120_000 }), code.command('Developer: Reload Window')]);
      await code.ready();
    },
  };
  return code;
}
