import * as z from 'zod';
import { messageOf, Refusal } from '../protocol/errors';
import { hostOf, LOCAL_HOSTS } from './browsing/hosts';
import type { BrowserSession } from './browsing/session';
import type { ToolContext } from './context';
import { defineTool } from './tool';

export const openUrl = defineTool({
  name: 'OpenUrl',
  description:
    'Show the user a running app in a browser. For localhost, you are told of script errors, failed requests and a blank page.',
  schema: z.object({
    url: z.string().refine((url) => /^https?:$/.test(URL.parse(url)?.protocol ?? ''), 'Give an http or https address'),
  }),
  showsPage: true,
  prepare({ url }, context) {
    const { href } = new URL(url);
    const host = hostOf(href);
    const { editor } = context;
    const isLocal = LOCAL_HOSTS.includes(host);
    return {
      label: `opening ${href}`,
      accesses: [{ kind: 'named', subject: 'openurl', target: host, free: isLocal }],
      preview: () => ({ verb: 'open', target: href }),
      async run() {
        await editor.openUrl?.(href);
        const shown = editor.openUrl
          ? `Opened ${href} for the user.`
          : `The user cannot be shown a page here. Put ${href} in your report.`;
        return { text: isLocal ? `${shown}\n${await findings(href, context)}` : shown };
      },
    };
  },
});

/** Loads the page as a new visitor would. Showing an app must not raise questions, so other hosts load only if allowed. */
async function findings(url: string, { browser, signal }: ToolContext): Promise<string> {
  const authorize = () => Promise.reject(new Refusal("The user's browser will load it, so this may be no fault."));
  const inspect = (session: BrowserSession) =>
    session.inspect(url, { signal, authorize }).then(({ text }) => text, messageOf);
  try {
    const problems = await browser.withNewSession(url, inspect);
    if (!problems) return 'It loads with no script error or failed request, and is not blank.';
    return `The page has problems. Have them fixed, or put them in your report.\n${problems}`;
  } catch (error) {
    return `The page was not checked, so do not say that it works. ${messageOf(error)}`;
  }
}
