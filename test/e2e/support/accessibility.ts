import { expect, type FrameLocator } from '@playwright/test';
import axe from 'axe-core';

/** Runs axe in the webview's own frame. Started from the window, it would load into every frame for each scan. */
export async function expectAccessible(webview: FrameLocator) {
  const root = await webview.locator('#root').elementHandle();
  const frame = await root.ownerFrame();
  if (!(await frame.evaluate(() => 'axe' in window))) await frame.evaluate(axe.source);
  const { passed, violations } = await root.evaluate(async (element) => {
    const results = await window.axe.run(element, { resultTypes: ['violations'] });
    return { passed: results.passes.map(({ id }) => id), violations: results.violations };
  });
  expect(passed).toContain('color-contrast');
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect
    .soft(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))
    .toEqual([]);
}
