import { isAscii, isUtf8 } from 'node:buffer';
import { z } from 'zod';
import type { Access } from '../permissions/access';
import { Refusal } from '../protocol/errors';
import { prepareChange } from './file-change';
import { refuseBinary } from './read';
import { defineTool } from './tool';

export const edit = defineTool({
  name: 'Edit',
  description: 'Replace text in a file that you have read. old_string must match exactly, once, without line numbers.',
  schema: z.object({
    file_path: z.string().min(1),
    old_string: z.string().min(1),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  prepare({ file_path, old_string, new_string, replace_all = false }, context) {
    if (old_string === new_string) throw new Refusal('old_string and new_string are the same.');
    const file = context.resolve(file_path);
    const accesses: Access[] = [
      { kind: 'edit', path: file },
      { kind: 'read', path: file },
    ];
    return prepareChange(file, accesses, context, (before, shown) => {
      if (!before) throw new Refusal(`${shown} does not exist. Create it with Write.`);
      refuseBinary(shown, before);
      if (!isUtf8(before) && !isAscii(Buffer.from(old_string + new_string))) {
        throw new Refusal(`${shown} is not UTF-8, so only plain ASCII text can be replaced in it.`);
      }
      return replaceText(before, old_string, new_string, replace_all);
    });
  },
});

/** Works on bytes, one to a character, so that nothing outside a match is ever decoded and written back. */
function replaceText(file: Buffer, oldText: string, newText: string, all: boolean): Buffer {
  const asBytes = (text: string) => Buffer.from(text).toString('latin1').replaceAll('\r\n', '\n');
  const [original, wanted, replacement] = [file.toString('latin1'), asBytes(oldText), asBytes(newText)];
  const plain = original.replaceAll('\r\n', '\n');
  const between = plain.split(wanted);
  if (between.length === 1) throw new Refusal(whyNotFound(file.toString(), oldText));
  if (!all && plain.indexOf(wanted) !== plain.lastIndexOf(wanted)) {
    const times = Math.max(2, between.length - 1);
    throw new Refusal(
      `old_string matches ${times} times. Add surrounding lines to make it unique, or set replace_all.`,
    );
  }

  let position = 0;
  const take = (length: number) => {
    const start = position;
    for (let taken = 0; taken < length; taken++) position += original.startsWith('\r\n', position) ? 2 : 1;
    return original.slice(start, position);
  };
  const pieces = between.map((kept, index) => {
    if (index === 0) return take(kept.length);
    const nextBreak = original.indexOf('\n', position);
    const crlf = original[(nextBreak < 0 ? original.lastIndexOf('\n') : nextBreak) - 1] === '\r';
    take(wanted.length);
    return (crlf ? replacement.replaceAll('\n', '\r\n') : replacement) + take(kept.length);
  });
  return Buffer.from(pieces.join(''), 'latin1');
}

/** A model cannot see these differences, and would try the same text again. */
function whyNotFound(text: string, wanted: string): string {
  const hasWithout = (simplify: (text: string) => string) => simplify(text).includes(simplify(wanted));
  const cause =
    (hasWithout((some) => some.replace(/\r\n?/g, '\n')) && 'its lines end in a lone carriage return') ||
    (hasWithout((some) => some.replace(/\s+/g, ' ')) && 'its tabs, spaces or line ends differ') ||
    (hasWithout((some) => some.normalize()) && 'its accented letters are composed differently');
  return cause
    ? `old_string is nearly in the file, but ${cause}. Copy the text exactly, or match a shorter piece of one line.`
    : 'old_string is not in the file. Read the file and copy the text exactly.';
}
