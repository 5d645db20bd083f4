import * as z from 'zod';
import { agreed } from '../arguments';
import { unlisted } from '../tool';
import { searchAliases } from './scope';

export const LONGEST_MATCH = 300;

const count = z.int().nonnegative();

export const GrepInput = z.object({
  pattern: z.string().min(1),
  path: z.string().optional().describe('File or folder to search'),
  glob: z.string().optional().describe('Only files that match, such as *.ts'),
  '-i': z.boolean().optional().describe('Ignore case'),
  '-C': count.optional().describe('Lines of context'),
  output_mode: z.enum(['content', 'files_with_matches', 'count']).optional(),
  '-A': unlisted(count),
  '-B': unlisted(count),
  '-n': unlisted(z.boolean()),
  '-o': unlisted(z.boolean()),
  '-w': unlisted(z.boolean()),
  '-F': unlisted(z.boolean()),
  '-l': unlisted(z.boolean()),
  type: unlisted(z.string()),
  multiline: unlisted(z.boolean()),
  head_limit: unlisted(count),
  offset: unlisted(count),
  max_count: unlisted(z.int().positive()),
  ignore: unlisted(z.array(z.string().min(1))),
  no_ignore: unlisted(z.boolean()),
  case_sensitive: unlisted(z.boolean()),
  is_regexp: unlisted(z.boolean()),
});
export type GrepInput = z.infer<typeof GrepInput>;

export const grepAliases = {
  ...searchAliases,
  glob: ['include', 'include_pattern', 'file_pattern', 'glob_pattern'],
  '-i': ['i', 'ignore_case', 'case_insensitive'],
  '-A': ['A', 'after', 'after_context', 'context_after'],
  '-B': ['B', 'before', 'before_context', 'context_before'],
  '-C': ['C', 'context', 'context_lines'],
  '-n': ['n', 'line_numbers'],
  '-o': ['only_matching'],
  '-w': ['whole_word'],
  '-F': ['fixed_strings', 'literal'],
  '-l': ['names_only', 'files_with_matches'],
  max_count: ['max_matches_per_file'],
  is_regexp: ['is_regex'],
};

/** ripgrep's arguments for a call. Each row of its output is a name, a null character, and a line or a count. */
export function grepOptions(input: GrepInput) {
  const not = (flag?: boolean) => (flag === undefined ? undefined : !flag);
  const namesOnly = input['-l'] ? ('files_with_matches' as const) : undefined;
  const mode = agreed({ output_mode: input.output_mode, names_only: namesOnly }) ?? 'content';
  const [before = 0, after = 0] = [input['-B'] ?? input['-C'], input['-A'] ?? input['-C']];
  const ofMode = {
    content: [
      ...['--line-number', '--column', `--max-columns=${LONGEST_MATCH}`, '--max-columns-preview'],
      ...[`--before-context=${before}`, `--after-context=${after}`, input['-o'] && '--only-matching'],
    ],
    count: ['--count'],
    files_with_matches: ['--count', '--max-count=1'],
  };
  const args = [
    ...['--null', '--with-filename', '--crlf', `--regexp=${input.pattern}`],
    agreed({ '-i': input['-i'], case_sensitive: not(input.case_sensitive) }) && '--ignore-case',
    agreed({ fixed_strings: input['-F'], is_regexp: not(input.is_regexp) }) && '--fixed-strings',
    input['-w'] && '--word-regexp',
    input.max_count && `--max-count=${input.max_count}`,
    ...(input.multiline ? ['--multiline', '--multiline-dotall'] : []),
    ...ofMode[mode],
  ];
  return {
    mode,
    hasContext: mode === 'content' && before + after > 0,
    args: args.filter((arg): arg is string => Boolean(arg)),
  };
}
