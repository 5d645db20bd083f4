import path from 'node:path';
import { z } from 'zod';
import { displayPath } from '../workspace/paths';
import { ripgrep } from '../workspace/ripgrep';
import { fileFilter, MOST_RESULTS, searchRoot } from './search';
import { defineTool } from './tool';

export const glob = defineTool({
  name: 'Glob',
  description: 'List files whose path matches a glob such as src/**/*.ts. Skips what .gitignore ignores.',
  schema: z.object({ pattern: z.string().min(1), path: z.string().optional().describe('Folder to search') }),
  prepare({ pattern, path: folder }, { resolve, workspace, signal }) {
    const root = resolve(folder || '.');
    return {
      label: `looking for ${pattern}`,
      accesses: [{ kind: 'read', via: 'glob', path: root }],
      preview: () => ({ verb: 'list', target: displayPath(workspace, root) }),
      repeatable: true,
      async run() {
        const { cwd, target } = searchRoot(root);
        const wanted = fileFilter(pattern, cwd);
        const found: string[] = [];
        for await (const line of ripgrep(['--files', '--', target], cwd, signal)) {
          const file = path.join(cwd, line);
          if (wanted(file)) found.push(displayPath(workspace, file));
        }
        const shown = found.sort().slice(0, MOST_RESULTS);
        if (found.length > MOST_RESULTS)
          shown.push(`[Cut: ${MOST_RESULTS} of ${found.length} files. Narrow the pattern.]`);
        return { text: shown.join('\n') || 'No files match.' };
      },
    };
  },
});
