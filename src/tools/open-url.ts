import * as z from 'zod';
import { defineTool } from './tool';

export const LOCAL_HOSTS = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0'];

export const openUrl = defineTool({
  name: 'OpenUrl',
  description: 'Show the user a running app in a browser. You do not see the page.',
  schema: z.object({
    url: z.string().refine((url) => /^https?:$/.test(URL.parse(url)?.protocol ?? ''), 'Give an http or https address'),
  }),
  prepare({ url }, { editor }) {
    const { hostname, href } = new URL(url);
    return {
      label: `opening ${href}`,
      accesses: [{ kind: 'named', subject: 'openurl', target: hostname, free: LOCAL_HOSTS.includes(hostname) }],
      preview: () => ({ verb: 'open', target: href }),
      async run() {
        if (!editor.openUrl) return { text: `There is no browser here. Put ${href} in your report.` };
        await editor.openUrl(href);
        return { text: `Opened ${href} for the user.` };
      },
    };
  },
});
