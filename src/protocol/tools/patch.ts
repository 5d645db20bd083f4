import { Refusal } from '../errors';

// Codex's patch format, which its models write from memory.

export interface Hunk {
  /** The texts after `@@`: lines above the change, outermost first. */
  anchors: string[];
  /** From the header of a unified diff, `@@ -12,3 +12,4 @@`. */
  line?: number;
  lines: { sign: ' ' | '-' | '+'; text: string }[];
  atEnd?: boolean;
}

export type FilePatch =
  | { kind: 'add'; path: string; content: string }
  | { kind: 'delete'; path: string }
  | { kind: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

interface Row {
  number: number;
  text: string;
}

const FILE_HEADER = /^\*\*\* (Add|Delete|Update) File: *(\S.*)$/;
const HERE_DOCUMENT = /^<<-? *(['"]?)(\w+)\1 *\r?\n([^]*)\n\2$/;

export function parsePatch(patch: string): FilePatch[] {
  const texts = (HERE_DOCUMENT.exec(patch.trim())?.[3] ?? patch).trim().split(/\r?\n/);
  if (texts[0]?.trim() !== '*** Begin Patch') throw new Refusal('A patch starts with the line *** Begin Patch.');
  if (texts.at(-1)?.trim() !== '*** End Patch') {
    throw new Refusal('A patch ends with the line *** End Patch. If it was cut off, send smaller ones.');
  }
  const sections: { header: Row; body: Row[] }[] = [];
  for (const [index, text] of texts.slice(1, -1).entries()) {
    const row = { number: index + 2, text };
    const section = sections.at(-1);
    if (FILE_HEADER.test(text)) sections.push({ header: row, body: [] });
    else if (section) section.body.push(row);
    else if (text.trim()) throw misplaced(row, '*** Add File: PATH, *** Update File: PATH or *** Delete File: PATH');
  }
  if (sections.length === 0) throw new Refusal('The patch names no file.');
  return sections.map(({ header, body }) => filePatchOf(header, withoutSpacing(body)));
}

function filePatchOf(header: Row, body: Row[]): FilePatch {
  const [, verb, path = ''] = FILE_HEADER.exec(header.text.trim()) ?? [];
  if (verb === 'Delete') {
    if (body[0]) throw misplaced(body[0], 'the next file, as a deletion has no lines');
    return { kind: 'delete', path };
  }
  if (verb === 'Add') {
    const stray = body.find(({ text }) => text && !text.startsWith('+'));
    if (stray) throw misplaced(stray, 'a + before each line of a new file');
    return { kind: 'add', path, content: body.map(({ text }) => `${text.slice(1)}\n`).join('') };
  }
  const moveTo = /^\*\*\* Move to: *(\S.*)$/.exec(body[0]?.text.trimEnd() ?? '')?.[1];
  const hunks = hunksOf(moveTo ? body.slice(1) : body);
  if (!moveTo && hunks.length === 0) throw new Refusal(`The patch has no change for ${path}.`);
  return { kind: 'update', path, moveTo, hunks };
}

function hunksOf(body: Row[]): Hunk[] {
  const groups: { headers: string[]; rows: Row[] }[] = [];
  for (const row of body) {
    const isHeader = row.text.startsWith('@@');
    if (groups.length === 0 || (isHeader && groups.at(-1)?.rows.length)) groups.push({ headers: [], rows: [] });
    if (isHeader) groups.at(-1)?.headers.push(row.text);
    else groups.at(-1)?.rows.push(row);
  }
  return groups.map(({ headers, rows }) => hunkOf(headers, withoutSpacing(rows))).filter(({ lines }) => lines[0]);
}

function hunkOf(headers: string[], rows: Row[]): Hunk {
  const atEnd = rows.at(-1)?.text.trimEnd() === '*** End of File';
  const line = /^@@ -(\d+)(?:,\d+)? \+\d+(?:,\d+)? @@/.exec(headers[0] ?? '')?.[1];
  const anchors = line ? [] : headers.map((header) => header.replace(/^@@|@@\s*$/g, '').trim()).filter(Boolean);
  const lines = rows.slice(0, atEnd ? -1 : undefined).map((row): Hunk['lines'][number] => {
    const sign = row.text[0] ?? ' ';
    if (sign !== ' ' && sign !== '-' && sign !== '+') throw misplaced(row, 'a space, - or + before each line, or @@');
    return { sign, text: row.text.slice(1) };
  });
  return { anchors, line: line ? Number(line) : undefined, lines, atEnd };
}

/** Drops the empty lines at the end, which only set a part off from the next. */
function withoutSpacing(rows: Row[]): Row[] {
  return rows.slice(0, rows.findLastIndex(({ text }) => text !== '') + 1);
}

function misplaced({ number, text }: Row, expected: string): Refusal {
  return new Refusal(`Line ${number} of the patch is ${JSON.stringify(text.slice(0, 100))}. Expected ${expected}.`);
}

/** The patch of a shell line that does nothing but apply it, perhaps after a `cd`. */
export function patchInCommand(command: string): { patch: string; folder?: string } | undefined {
  const [cd = '', ...spellings] = /^\s*cd +(?:'([^']+)'|"([^"$`\\]+)"|([\w./@+~-]+)) *&&/.exec(command) ?? [];
  const line = command
    .slice(cd.length)
    .trim()
    .replace(/^cat *(<<\S+) *\| *apply_patch/, 'apply_patch $1');
  const argument = /^apply_?patch\b *([^]*)$/.exec(line)?.[1] ?? '';
  const quoted = /^'([^']*)'$|^"([^"$`\\]*)"$/.exec(argument.replaceAll(`'\\''`, '\0'));
  const patch = HERE_DOCUMENT.exec(argument)?.[3] ?? (quoted?.[1] ?? quoted?.[2])?.replaceAll('\0', "'");
  return patch === undefined ? undefined : { patch, folder: spellings.find(Boolean) };
}
