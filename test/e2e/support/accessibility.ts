import AxeBuilder from '@axe-core/playwright';
import { expect, type Page } from '@playwright/test';

const FRAMES = {
  sidebar: 'iframe.webview[src*="purpose=webviewView"]',
  dashboard: 'iframe.webview:not([src*="purpose=webviewView"])',
};

export async function expectAccessible(page: Page, view: keyof typeof FRAMES) {
  const { violations, passes } = await new AxeBuilder({ page })
    .include({ fromFrames: [FRAMES[view], '#active-frame', '#root'] })
    .analyze();
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect
    .soft(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))
    .toEqual([]);
  expect(passes.map(({ id }) => id)).toContain('color-contrast');
}
