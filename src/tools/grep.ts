import path from 'node:path';
import { displayPath } from '../workspace/paths/paths';
import { matchCutMark } from './cut-marks';
import { typeArguments } from './search/file-types';
import { grepAliases, GrepInput, grepOptions, LONGEST_MATCH } from './search/grep-options';
import { withRecoded } from './search/recoded';
import { fileFilter, MOST_RESULTS, scopeOf, type Scope } from './search/scope';
import { defineTool } from './tool';

const RIPGREP_CUT = / \[\.\.\. (?:omitted end of long line|\d+ more match(?:es)?)\]$/;

interface Row {
  file: string;
  /** A count, `LINE:COLUMN:TEXT` for a match, or `LINE-TEXT` for context. */
  text: string;
}

export const grep = defineTool({
  name: 'Grep',
  description: 'Search file contents with a regular expression. Skips what .gitignore ignores.',
  schema: GrepInput,
  aliases: grepAliases,
  prepare(input, context) {
    const { pattern, glob, ignore, no_ignore, offset = 0 } = input;
    const { resolve, workspace, mayShow } = context;
    const root = resolve(input.path || '.');
    const limit = Math.min(input.head_limit || MOST_RESULTS, MOST_RESULTS);
    const { mode, hasContext, args } = grepOptions(input);
    return {
      label: `searching for ${pattern}`,
      accesses: [{ kind: 'read', via: 'grep', path: root }],
      preview: () => ({ verb: 'search', target: displayPath(workspace, root) }),
      repeatable: true,
      async run() {
        const scope = await scopeOf(root, context, no_ignore);
        const wanted = await fileFilter(scope, glob || '*', ignore);
        const types = input.type ? await typeArguments(input.type, scope) : [];
        const allowed = new Map<string, boolean>();
        const collect = async (search: Scope['search'], order: string[]) => {
          const rows: Row[] = [];
          let skipped = 0;
          for await (const line of search([...args, ...types, ...order])) {
            const [name = '', text] = line.split('\0');
            const file = path.join(scope.cwd, name);
            if (text === undefined || !wanted(file)) continue;
            // Permission to search a folder is not permission to read the secrets in it.
            if (!allowed.has(file)) allowed.set(file, file === root || mayShow(file, root));
            if (!allowed.get(file) || skipped++ < offset) continue;
            if (rows.push({ file: displayPath(workspace, file), text }) > limit) break;
          }
          return rows;
        };
        const rows = await withRecoded(scope, wanted, context, async (search) => {
          // Pages need a fixed order, for which ripgrep uses only one core.
          const all = offset === 0 ? await collect(search, []) : undefined;
          if (!all || all.length > limit) return collect(search, ['--sort=path']);
          return all.sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file));
        });

        const found = rows.slice(0, limit).flatMap((row, index) => {
          if (mode !== 'content') return mode === 'count' ? `${row.file}:${row.text}` : row.file;
          return [...(hasContext && isApart(rows[index - 1], row) ? ['--'] : []), lineOf(row, input['-n'] ?? true)];
        });
        if (rows.length > limit) {
          found.push(`[Cut at ${limit} lines. Narrow the search, or continue with offset ${offset + limit}.]`);
        }
        if ([...allowed.values()].includes(false)) {
          found.push('[Files that you may not read without approval are left out.]');
        }
        return { text: found.join('\n') || (offset ? 'No more matches.' : 'No matches.') };
      },
    };
  },
});

function isApart(previous: Row | undefined, { file, text }: Row): boolean {
  return previous !== undefined && (previous.file !== file || parseInt(text) > parseInt(previous.text) + 1);
}

function lineOf({ file, text }: Row, numbered: boolean): string {
  const [start = '', line, column] = /^(\d+)(?:-|:(\d+):)/.exec(text) ?? [];
  const sign = column ? ':' : '-';
  const byte = Number(column) > LONGEST_MATCH ? Number(column) : undefined;
  const content = text.slice(start.length).replace(RIPGREP_CUT, ` ${matchCutMark(Number(line), byte)}`);
  return [file, ...(numbered ? [line] : []), content].join(sign);
}
