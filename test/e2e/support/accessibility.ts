import AxeBuilder from '@axe-core/playwright';
import { expect, type Page } from '@playwright/test';

const FRAMES = {
  sidebar: 'iframe.webview[src*="purpose=webviewView"]',
  dashboard: 'iframe.webview:not([src*="purpose=webviewView"])',
};

export async function expectAccessible(page: Page, view: keyof typeof FRAMES) {
  const axe = new AxeBuilder({ page }).include({ fromFrames: [FRAMES[view], '#active-frame', '#root'] });
  let violations = [];
  // On a busy machine axe can miss the frame, and then checks nothing.
  await expect(async () => {
    const results = await axe.analyze();
    expect(results.passes.map(({ id }) => id)).toContain('color-contrast');
    violations = results.violations;
  }).toPass({ timeout: 60_000 });
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect
    .soft(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))
    .toEqual([]);
}
