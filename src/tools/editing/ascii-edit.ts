import { isAscii } from 'node:buffer';
import { Refusal } from '../../protocol/errors';

/** A byte beyond ASCII, and one after it that is the second half of its character in Shift JIS, GBK or Big5. */
const UNKNOWN = /[\x80-\xff][\x30-\x7e]?/g;
/** Characters for private use, which no text of the model's can match. */
const HIDDEN = /[\uf700-\uf7ff]/g;
const SHIFT = 0xf700;

/**
 * Changes a file whose encoding is unknown, where the result is right in every encoding that has ASCII in it. Undefined
 * where it may not be. `given` is the model's text in the change.
 */
export function editAscii(bytes: Buffer, given: string, change: (text: string) => string): Buffer | undefined {
  if (!isAscii(Buffer.from(given))) return undefined;
  const text = bytes.toString('latin1');
  const changed = change(text);
  const shift = (found: string, by: number) => String.fromCharCode(...[...found].map((one) => one.charCodeAt(0) + by));
  try {
    const around = change(text.replace(UNKNOWN, (found) => shift(found, SHIFT)));
    return around.replace(HIDDEN, (found) => shift(found, -SHIFT)) === changed
      ? Buffer.from(changed, 'latin1')
      : undefined;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
