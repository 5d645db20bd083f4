import path from 'node:path';
import * as z from 'zod';
import { displayPath } from '../workspace/paths/paths';
import { agreed } from './arguments';
import { fileFilter, pageOf, scopeOf, searchAliases } from './search/scope';
import { defineTool, unlisted } from './tool';

export const glob = defineTool({
  name: 'Glob',
  description: 'List files whose path matches a glob such as src/**/*.ts. Skips what .gitignore ignores.',
  schema: z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe('Folder to search'),
    ignore: unlisted(z.array(z.string().min(1))),
    case_sensitive: unlisted(z.boolean()),
    no_ignore: unlisted(z.boolean()),
    respect_git_ignore: unlisted(z.boolean()),
    head_limit: unlisted(z.int().nonnegative()),
    offset: unlisted(z.int().nonnegative()),
  }),
  aliases: { ...searchAliases, pattern: ['glob'] },
  harmless: ['respect_gemini_ignore'],
  prepare(input, context) {
    const { pattern, ignore, case_sensitive, no_ignore, respect_git_ignore: respects, head_limit, offset = 0 } = input;
    const { resolve, workspace } = context;
    const root = resolve(input.path || '.');
    const withIgnored = agreed({ no_ignore, respect_git_ignore: respects === undefined ? undefined : !respects });
    return {
      label: `looking for ${pattern}`,
      accesses: [{ kind: 'read', via: 'glob', path: root }],
      preview: () => ({ verb: 'list', target: displayPath(workspace, root) }),
      repeatable: true,
      async run() {
        const scope = await scopeOf(root, context, withIgnored);
        const wanted = await fileFilter(scope, pattern, ignore, case_sensitive === false);
        const found: string[] = [];
        for await (const line of scope.search(['--files'])) {
          const file = path.join(scope.cwd, line);
          if (wanted(file)) found.push(displayPath(workspace, file));
        }
        return { text: pageOf(found.sort(), offset, head_limit, 'Narrow the pattern').join('\n') || 'No files match.' };
      },
    };
  },
});
