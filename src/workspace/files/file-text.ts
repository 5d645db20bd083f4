import { isAscii, isUtf8 } from 'node:buffer';
import { Refusal } from '../../protocol/errors';
import type { Declared } from './declared-encoding';

export const BOM = '\uFEFF';
export const UNREADABLE = '\uFFFD';
const ESCAPE = 0x1b;
/** Byte order marks, in hexadecimal. UTF-32 comes before UTF-16, whose mark starts the same. */
const MARKS = Object.entries({
  'UTF-8': 'efbbbf',
  'UTF-32LE': 'fffe0000',
  'UTF-32BE': '0000feff',
  'UTF-16LE': 'fffe',
  'UTF-16BE': 'feff',
});
const UNDECLARED =
  'it is not UTF-8, and no encoding is declared for it by charset in .editorconfig, working-tree-encoding in ' +
  ".gitattributes or the editor's files.encoding";

/** Looks up a file's declared encoding. It is called only when the answer can matter. */
export type Declaration = () => Promise<Declared | undefined>;

export type FileText =
  /** The text, less its byte order mark, stands for exactly the file's bytes. */
  | { kind: 'exact'; text: string }
  /** The text would not encode back to the file's bytes. With `hasAscii`, ASCII can still be found in those bytes. */
  | { kind: 'lossy'; text: string; cause: string; hasAscii: boolean }
  | { kind: 'binary' };

interface Encoding {
  /** The encoding's name, as iconv-lite spells it. */
  label: string;
  bom: boolean;
  declared?: Declared;
}

interface Codec {
  decode: (bytes: Buffer) => string;
  encode: (text: string) => Buffer;
}

const UTF8: Codec = { decode: (bytes) => bytes.toString(), encode: (text) => Buffer.from(text) };

/** Decodes a file by its byte order mark, or else its declared encoding, or else as UTF-8. Nothing is guessed. */
export async function decodeText(bytes: Buffer, declaration: Declaration): Promise<FileText> {
  if (isPlain(bytes)) return { kind: 'exact', text: bytes.toString() };
  const { label, bom, declared } = await encodingOf(bytes, declaration);
  const codec = await codecFor(label);
  const whole = (codec ?? UTF8).decode(bytes);
  if (whole.includes('\0')) return { kind: 'binary' };
  const text = bom ? whole.slice(BOM.length) : whole;
  if (codec && canEncode(codec, label, whole) && codec.encode(whole).equals(bytes)) return { kind: 'exact', text };
  if (!codec)
    return { kind: 'lossy', text, cause: `it is ${describe(declared)}, an unknown encoding`, hasAscii: false };
  const cause = declared ? `it is ${describe(declared)}, but some of its bytes are not that` : UNDECLARED;
  return { kind: 'lossy', text, cause, hasAscii: !isWide(label) };
}

/** The bytes for a text that replaces `old`, in the same encoding, or in the declared one for a new file. */
export async function encodeText(
  given: string,
  old: Buffer | undefined,
  declaration: Declaration,
  shown: string,
): Promise<Buffer> {
  const text = given.toWellFormed();
  const utf8 = Buffer.from(text);
  if (old?.length && isPlain(old) && isAscii(utf8)) return utf8;
  const { label, bom, declared } = await encodingOf(old, declaration);
  const refuse = (problem: string) =>
    new Refusal(`Nothing was written: ${shown} is ${describe(declared)}, ${problem}.`);
  const codec = await codecFor(label);
  if (!codec) throw refuse('an unknown encoding');
  const whole = bom && !text.startsWith(BOM) ? BOM + text : text;
  if (!canEncode(codec, label, whole)) {
    const lacking = [...new Set(whole)].find((character) => !canEncode(codec, label, character)) ?? '';
    const code = (lacking.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
    throw refuse(`which has no "${lacking}" (U+${code}). Use an escape or another character`);
  }
  const bytes = codec.encode(whole);
  if (old && !label.startsWith('utf') && !isAscii(old) && isUtf8(old) && !isUtf8(bytes)) {
    throw refuse(
      'but its bytes are valid UTF-8 too, so this could mix two encodings. The user must settle which it is',
    );
  }
  return bytes;
}

/** Whether the bytes read the same in every ASCII-compatible encoding. An escape may shift the character set. */
export function isPlain(bytes: Buffer): boolean {
  return isAscii(bytes) && !bytes.includes(0) && !bytes.includes(ESCAPE);
}

async function encodingOf(bytes: Buffer | undefined, declaration: Declaration): Promise<Encoding> {
  const start = bytes?.toString('hex', 0, 4);
  const [marked] = MARKS.find(([, mark]) => start?.startsWith(mark)) ?? [];
  const declared = marked ? { name: marked, source: 'its byte order mark' } : await declaration();
  if (!declared) return { label: 'utf8', bom: false };
  const spelt = declared.name.toLowerCase().replace(/[^a-z\d]/g, '');
  const label = spelt.replace(/bom$/, '');
  const lacksOrder = /^utf(?:16|32)$/.test(label);
  if (!bytes?.length) return { label: lacksOrder ? `${label}le` : label, bom: lacksOrder || label !== spelt, declared };
  // A declaration for a whole folder also covers files that cannot be in it.
  if (!marked && isWide(label) && (lacksOrder || !bytes.includes(0))) return { label: 'utf8', bom: false };
  return { label: isWindowsLatin(label, bytes) ? 'windows1252' : label, bom: Boolean(marked), declared };
}

/**
 * Editors and browsers take Latin-1's control codes for the signs of Windows-1252. A file that has none stays Latin-1,
 * as a program such as Java may hold it to that, and so does one with a byte that Windows-1252 lacks.
 */
function isWindowsLatin(label: string, bytes: Buffer): boolean {
  if (label !== 'latin1' && label !== 'iso88591') return false;
  const text = bytes.toString('latin1');
  return /[\x80-\x9f]/.test(text) && !/[\x81\x8d\x8f\x90\x9d]/.test(text);
}

async function codecFor(label: string): Promise<Codec | undefined> {
  if (label === 'utf8') return UTF8;
  const { default: iconv } = await import('iconv-lite');
  // The library also has these, which are not encodings of text, and finds the last on its table's prototype.
  if (/^(?:hex|base64|constructor)$/.test(label) || !iconv.encodingExists(label)) return undefined;
  return {
    decode: (bytes) => iconv.decode(bytes, label, { stripBOM: false }),
    encode: (text) => iconv.encode(text, label, { addBOM: false }),
  };
}

/** A code page gives U+FFFD for each byte that it lacks, and one of those bytes for U+FFFD. */
function canEncode(codec: Codec, label: string, text: string): boolean {
  if (label.startsWith('utf')) return text.isWellFormed();
  return !text.includes(UNREADABLE) && codec.decode(codec.encode(text)) === text;
}

function isWide(label: string): boolean {
  return /^(?:utf16|utf32|ucs2|ucs4)/.test(label);
}

function describe(declared: Declared | undefined): string {
  return declared ? `declared as ${declared.name} by ${declared.source}` : 'UTF-8';
}
