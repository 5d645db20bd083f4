import { expect, type FrameLocator, type Page } from '@playwright/test';

const WEBVIEW = 'iframe.webview[src*="extensionId=swarm.swarm"]';

export const THEMES = {
  dark: { name: 'Dark Modern', class: 'vs-dark', inWebview: 'vscode-dark' },
  light: { name: 'Light Modern', class: 'vs', inWebview: 'vscode-light' },
  contrast: { name: 'Dark High Contrast', class: 'hc-black', inWebview: 'vscode-high-contrast' },
};

export const IN_FIRST_THEME = { 'workbench.colorTheme': THEMES.light.name };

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
        await quickInput.locator('input[type=text]').fill(`>${title}`, { timeout: 5000 });
        // In one step: a mouse click can land and still time out, and the next attempt would run the command twice.
        const clicked = await row.evaluate(
          (element: HTMLElement) => element.checkVisibility() && (element.click(), true),
          undefined,
          { timeout: 5000 },
        );
        expect(clicked).toBe(true);
      }).toPass({ timeout: 120_000 });
    },
    /** Chooses a row of the open quick pick. */
    pick: (text: string | RegExp) => rowOf(text).click(),
    /** Answers the input box that shows `prompt`. */
    async answer(prompt: string | RegExp, text: string) {
      await expect(quickInput).toContainText(prompt);
      const input = quickInput.locator('.quick-input-box input');
      await input.fill(text);
      await input.press('Enter');
    },
    async theme(theme: keyof typeof THEMES) {
      await code.command('Preferences: Color Theme');
      await quickInput.getByPlaceholder(/color theme/i).fill(THEMES[theme].name);
      await code.pick(THEMES[theme].name);
      await expect(page.locator('.monaco-workbench')).toContainClass(THEMES[theme].class);
    },
    /** Runs `check` on a webview in each theme. A window that opened with `IN_FIRST_THEME` saves one switch. */
    async inEachTheme(webview: FrameLocator, check: (theme: string) => Promise<void>) {
      for (const theme of ['light', 'contrast', 'dark'] as const) {
        const body = webview.locator('body');
        const { inWebview } = THEMES[theme];
        if (!(await body.getAttribute('class')).split(' ').includes(inWebview)) await code.theme(theme);
        await expect(body).toContainClass(inWebview);
        await check(theme);
      }
    },
    /** Drags the side bar's edge. */
    async sidebarWidth(width: number) {
      const box = await page.locator('.part.sidebar').boundingBox();
      await page.mouse.move(box.x + box.width + 1, box.y + 15);
      await page.mouse.down();
      await page.mouse.move(box.x + width + 1, box.y + 15, { steps: 3 });
      await page.mouse.up();
    },
    /** With SWARM_SCREENSHOTS=1, saves test-results/screenshots/NAME.png. */
    async screenshot(name: string, part: 'window' | 'sidebar' = 'window') {
      if (!process.env.SWARM_SCREENSHOTS) return;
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
