import path from 'node:path';
import { z } from 'zod';
import { displayPath } from '../workspace/paths';
import { ripgrep } from '../workspace/ripgrep';
import { fileFilter, MOST_RESULTS, searchRoot } from './search';
import { defineTool } from './tool';

const OPTIONS = ['--null', '--with-filename', '--line-number', '--crlf', '--max-columns=300', '--max-columns-preview'];

export const grep = defineTool({
  name: 'Grep',
  description: 'Search file contents with a regular expression. Skips what .gitignore ignores.',
  schema: z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe('File or folder to search'),
    glob: z.string().optional().describe('Only files that match, such as *.ts'),
    '-i': z.boolean().optional().describe('Ignore case'),
  }),
  prepare({ pattern, path: place, glob, '-i': ignoreCase }, { resolve, workspace, signal, mayShow }) {
    const root = resolve(place || '.');
    return {
      label: `searching for ${pattern}`,
      accesses: [{ kind: 'read', via: 'grep', path: root }],
      preview: () => ({ verb: 'search', target: displayPath(workspace, root) }),
      repeatable: true,
      async run() {
        const { cwd, target } = searchRoot(root);
        const wanted = fileFilter(glob || '*', cwd);
        const byFile = new Map<string, string[] | undefined>();
        let count = 0;
        const args = [...OPTIONS, ...(ignoreCase ? ['--ignore-case'] : []), '--regexp', pattern, '--', target];
        for await (const line of ripgrep(args, cwd, signal)) {
          const [name = '', match] = line.split('\0');
          const file = path.join(cwd, name);
          if (match === undefined || !wanted(file)) continue;
          // Leave to search a folder is not leave to read the secrets in it.
          if (!byFile.has(file)) byFile.set(file, file === root || mayShow(file, root) ? [] : undefined);
          const matches = byFile.get(file);
          if (matches && ++count > MOST_RESULTS) break;
          matches?.push(`${displayPath(workspace, file)}:${match}`);
        }
        const found = [...byFile.keys()].sort().flatMap((file) => byFile.get(file) ?? []);
        if (count > MOST_RESULTS) found.push(`[Cut at ${MOST_RESULTS} matches. Narrow the search.]`);
        if ([...byFile.values()].includes(undefined)) {
          found.push('[Files that you may not read without approval are left out.]');
        }
        return { text: found.join('\n') || 'No matches.' };
      },
    };
  },
});
