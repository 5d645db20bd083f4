import path from 'node:path';
import { z } from 'zod';
import { displayPath } from '../workspace/paths';
import { ripgrep } from '../workspace/ripgrep';
import { fileFilter, MOST_RESULTS, searchRoot } from './search';
import { defineTool } from './tool';

const OPTIONS = ['--null', '--with-filename', '--line-number', '--crlf', '--max-columns=300', '--max-columns-preview'];

export const grep = defineTool({
  name: 'Grep',
  description: 'Search file contents with a regular expression; (?i) ignores case. Skips what .gitignore ignores.',
  schema: z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe('File or folder to search'),
    glob: z.string().optional().describe('Only files that match, such as *.ts'),
  }),
  prepare({ pattern, path: place, glob }, { resolve, workspace, signal, mayRead }) {
    const root = resolve(place || '.');
    return {
      label: `searching for ${pattern}`,
      accesses: [{ kind: 'read', via: 'grep', path: root }],
      preview: () => ({ verb: 'search', target: displayPath(workspace, root) }),
      repeatable: true,
      async run() {
        const { cwd, target } = searchRoot(root);
        const wanted = fileFilter(glob || '*', cwd);
        const found: string[] = [];
        const withheld = new Set<string>();
        for await (const line of ripgrep([...OPTIONS, '--regexp', pattern, '--', target], cwd, signal)) {
          const [name = '', match] = line.split('\0');
          const file = path.join(cwd, name);
          if (match === undefined || !wanted(file) || withheld.has(file)) continue;
          // Leave to search a folder is not leave to read the secrets in it.
          if (file !== root && !mayRead(file)) withheld.add(file);
          else if (found.push(`${displayPath(workspace, file)}:${match}`) > MOST_RESULTS) break;
        }
        if (found.length > MOST_RESULTS) found[MOST_RESULTS] = `[Cut at ${MOST_RESULTS} matches. Narrow the search.]`;
        if (withheld.size > 0) found.push('[Files that you may not read without approval are left out.]');
        return { text: found.join('\n') || 'No matches.' };
      },
    };
  },
});
