import { readdirSync } from 'node:fs';
import { hostedWithOAuth } from '../tools/mcp/hosted';
import { sidebarOf } from './sidebar-page';
import { call, expect, test, type Code } from './support';

export const SIGNED_IN_TASK = 'Ask the tracker who I am';

export const signedInRun = ({ step, results }) =>
  step === 0 ? call('mcp__tracker__whoami') : `It says: ${results[0]}`;

/** The steps that give a server its input and a sign-in, for a window that is open already. */
export const signInToServer = (code: Code) =>
  test.step('a hosted MCP server gets its input and a sign-in, which stay in secret storage', async () => {
    const { scratch, page, quickInput, notifications } = code;
    const { box, log } = sidebarOf(code);
    // The editor would send a page on loopback through its port forwarding, which is off here.
    const hosted = await hostedWithOAuth('https://sign-in.test/authorize');
    await page.context().route('https://sign-in.test/**', async (route) => {
      const answer = await fetch(route.request().url().replace('https://sign-in.test', new URL(hosted.url).origin));
      await route.fulfill({ body: await answer.text() });
    });
    try {
      const inputs = [{ id: 'team', type: 'promptString', description: 'Your team' }];
      const servers = { tracker: { url: hosted.url, headers: { 'X-Team': '${input:team}' } } };
      scratch.write({
        '~/.cursor/mcp.json': JSON.stringify({ inputs, servers }),
        '~/.swarm/config.yaml': `${scratch.read('~/.swarm/config.yaml')}\npermission: { mcp__tracker: allow }\n`,
      });
      await code.command('Swarm: New Run');
      await expect(log).toBeHidden();
      await box.fill(`/build ${SIGNED_IN_TASK}`);
      await box.press('Enter');
      await code.answer('Your team', 'rooms');
      await expect(quickInput).toContainText('tracker needs you to sign in');
      await code.screenshot('mcp-sign-in');
      const opened = page.context().waitForEvent('page');
      await code.pick('Sign In');
      await code.dialog.getByRole('button', { name: 'Open', exact: true }).click();
      const browser = await opened;
      await expect(log).toContainText('It says: Known by [key]');
      await browser.close();
      await expect(quickInput).toBeHidden();
      expect(readdirSync(scratch.path('~/.swarm/mcp')).filter((name) => name.endsWith('.key'))).toEqual([]);

      await code.command('Swarm: Sign Out of an MCP Server');
      await expect(quickInput).toContainText('signed in');
      await code.screenshot('mcp-sign-out');
      await code.pick('tracker');
      await expect(notifications.filter({ hasText: 'Signed out of tracker.' })).toBeVisible();
      expect(hosted.refresh.size).toBe(0);
    } finally {
      scratch.write({ '~/.cursor/mcp.json': '{}' });
      hosted.close();
    }
  });
