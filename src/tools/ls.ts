import { readdir } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { displayPath, isFolder } from '../workspace/paths/paths';
import { fileFilter, pageOf, scopeOf, searchAliases, type Scope } from './search/scope';
import { defineTool, unlisted } from './tool';

export const ls = defineTool({
  name: 'LS',
  description: 'List what is in a folder.',
  schema: z.object({
    path: z.string().optional(),
    ignore: unlisted(z.array(z.string().min(1))),
    recursive: unlisted(z.boolean()),
    depth: unlisted(z.int().positive()),
    head_limit: unlisted(z.int().nonnegative()),
    offset: unlisted(z.int().nonnegative()),
  }),
  aliases: searchAliases,
  // A folder's own entries are all named, and nothing inside an ignored one is.
  harmless: ['respect_git_ignore', 'file_filtering_options'],
  prepare({ path: folder, ignore, recursive, depth = recursive ? Infinity : 1, head_limit, offset = 0 }, context) {
    const root = context.resolve(folder || '.');
    const shown = displayPath(context.workspace, root);
    return {
      label: `listing ${shown}`,
      accesses: [{ kind: 'read', via: 'glob', path: root }],
      preview: () => ({ verb: 'list', target: shown }),
      repeatable: true,
      async run() {
        const scope = await scopeOf(root, context);
        if (!isFolder(root)) return { text: `${shown} is a file.` };
        const wanted = await fileFilter(scope, '*', ignore);
        const names = (await entriesOf(scope, depth)).filter((name) => wanted(path.join(root, name)));
        return { text: pageOf(names.sort(), offset, head_limit, 'Use Glob').join('\n') || '[The folder is empty.]' };
      },
    };
  },
});

/** A folder's entries down to `depth`, relative to it. The names of folders end in a slash. */
async function entriesOf(scope: Scope, depth: number): Promise<string[]> {
  const own = (await readdir(scope.cwd, { withFileTypes: true })).filter(({ name }) => name !== '.git');
  const entries = new Set(own.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name)));
  if (depth === 1) return [...entries];
  for await (const line of scope.search(['--files'])) {
    const names = path.normalize(line).split(path.sep);
    entries.add(names.slice(0, depth).join('/') + (names.length > depth ? '/' : ''));
  }
  return [...entries];
}
