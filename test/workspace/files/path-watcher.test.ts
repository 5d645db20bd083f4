import { rmSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { PathWatcher } from '../../../src/workspace/files/path-watcher';
import { scratchFor } from '../../support/harness';

test('hears of files in folders that appear, go, come back or are links', async () => {
  const scratch = scratchFor({ 'elsewhere/linked.md': 'one', 'dotfiles/mcp.json': '{}' });
  let changes = 0;
  const watcher = new PathWatcher(() => changes++);
  onTestFinished(() => watcher.dispose());
  watcher.watch(['.claude/agents', '.mcp.json'].map(scratch.path));
  const steps = [
    () => scratch.write({ '.claude/agents/team/a.md': 'one' }),
    () => scratch.write({ '.claude/agents/team/a.md': 'three' }),
    () => scratch.write({ '.mcp.json': '{}' }),
    () => rmSync(scratch.path('.claude'), { recursive: true }),
    () => scratch.write({ '.claude/agents/b.md': 'one' }),
    () => symlinkSync(scratch.path('elsewhere'), scratch.path('.claude/agents/shared'), 'junction'),
    () => scratch.write({ 'elsewhere/linked.md': 'three' }),
    () => rmSync(scratch.path('.mcp.json')),
    () => symlinkSync(scratch.path('dotfiles/mcp.json'), scratch.path('.mcp.json')),
    () => scratch.write({ 'dotfiles/mcp.json': '{ }' }),
  ];
  for (const step of steps) {
    const before = changes;
    step();
    await expect.poll(() => changes).toBeGreaterThan(before);
  }
});
