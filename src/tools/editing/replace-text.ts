import * as z from 'zod';
import { Refusal } from '../../protocol/errors';
import { unlisted } from '../tool';
import type { Draft } from './draft';
import { nearestText } from './near-text';

export const Replacement = z.object({
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
  expected_replacements: unlisted(z.int().positive()),
});
export type Replacement = z.infer<typeof Replacement>;

const REVERSED =
  'new_string is, so this edit may be made already, or the two are swapped: old_string is the text that is there now.';

export async function replaceIn(draft: Draft, file: string, replacement: Replacement): Promise<void> {
  const { old_string, new_string } = replacement;
  if (old_string === new_string) throw new Refusal('old_string and new_string are the same.');
  if (old_string) return draft.edit(file, old_string + new_string, (text) => replaceText(text, replacement));
  // This is how other products' Edit creates a file.
  if (!(await draft.isEmpty(file)))
    throw new Refusal('old_string is empty, and the file is not. Give text to replace.');
  await draft.write(file, new_string);
}

/** Replaces text, matching either line ending, and leaves everything outside a match as it is. */
function replaceText(original: string, replacement: Replacement): string {
  const { old_string, new_string, replace_all, expected_replacements: expected } = replacement;
  const [plain = '', wanted = '', added = ''] = [original, old_string, new_string].map((text) =>
    text.toWellFormed().replaceAll('\r\n', '\n'),
  );
  const between = plain.split(wanted);
  const times = between.length - 1;
  if (times === 0) {
    // A new_string that is part of old_string is there whenever the rest was miscopied.
    const isReversed = added.trim() && !wanted.includes(added) && plain.includes(added);
    const advice = isReversed ? `${REVERSED} ` : '';
    throw new Refusal(`old_string is not in the file. ${advice}${nearestText(plain, wanted)}`);
  }
  if (expected && expected !== times) throw new Refusal(`old_string matches ${times} times, not ${expected}.`);
  if (!replace_all && (expected ?? 1) === 1 && plain.indexOf(wanted) !== plain.lastIndexOf(wanted)) {
    throw new Refusal(
      `old_string matches ${Math.max(2, times)} times. Add surrounding lines to make it unique, or set replace_all.`,
    );
  }

  let position = 0;
  const take = (length: number) => {
    const start = position;
    for (let taken = 0; taken < length; taken++) position += original.startsWith('\r\n', position) ? 2 : 1;
    return original.slice(start, position);
  };
  const lastBreak = original.lastIndexOf('\n');
  let nextBreak = -1;
  const pieces = between.map((kept, index) => {
    if (index === 0) return take(kept.length);
    if (nextBreak < position) nextBreak = position > lastBreak ? lastBreak : original.indexOf('\n', position);
    const crlf = original[nextBreak - 1] === '\r';
    take(wanted.length);
    return (crlf ? added.replaceAll('\n', '\r\n') : added) + take(kept.length);
  });
  return pieces.join('');
}
