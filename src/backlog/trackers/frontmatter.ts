import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, stringify, type Node, type YAMLMap } from 'yaml';
import { Refusal } from '../../protocol/errors';
import { sameName } from '../tickets/ticket';

const BLOCK = /^(\s*---[ \t]*(\r\n|\n|\r(?!\n)))([^]*?)(?<=[\r\n])---[ \t]*(?:\r\n|\n|\r|$)/;

/** A file's YAML header. Each edit returns the whole file with only that value's characters changed. */
export class Frontmatter {
  /** What follows the header. */
  readonly rest: string;
  private readonly start: number;
  private readonly end: number;
  private readonly newline: string;
  private readonly map: YAMLMap | undefined;

  constructor(private readonly file: string) {
    const [whole, opening = '', newline = '\n', header = ''] = BLOCK.exec(file) ?? [];
    if (whole === undefined) throw new Refusal('it must start with a header between two --- lines, with a title.');
    this.rest = file.slice(whole.length);
    [this.start, this.end, this.newline] = [opening.length, opening.length + header.length, newline];

    const lineCounter = new LineCounter();
    // The failsafe schema keeps an ID such as 007 as it was typed.
    const options = { schema: 'failsafe', lineCounter, prettyErrors: false };
    const { contents, errors } = parseDocument(header.replace(/\r(?!\n)/g, '\n'), options);
    const [error] = errors;
    if (error) {
      const line = lineCounter.linePos(error.pos[0]).line + opening.split(newline).length - 1;
      const hint = error.code === 'BLOCK_AS_IMPLICIT_KEY' ? ' Put a value that has a colon in quotes.' : '';
      throw new Refusal(`line ${line}: ${error.message}.${hint}`);
    }
    if (contents && (!isMap(contents) || contents.flow))
      throw new Refusal('its header must be lines of the form `title: …`.');
    this.map = contents ?? undefined;
  }

  text(key: string): string {
    const node = this.node(key);
    if (node && !isScalar(node)) throw new Refusal(`\`${key}\` must be plain text. Put it in quotes.`);
    return node ? itemText(node) : '';
  }

  /** A YAML list, or names with commas between them. */
  list(key: string): string[] {
    const node = this.node(key);
    if ((isSeq(node) ? node.items : [node]).some(isSwallowedNumber))
      throw new Refusal(`in \`${key}\`, # starts a comment. Write the number without it.`);
    const items = isSeq(node) ? node.items.map(itemText) : itemText(node).split(',');
    return items.map((item) => item.trim()).filter((item) => !/^(?:|~|null|none)$/i.test(item));
  }

  withText(key: string, value: string): string {
    const range = this.node(key)?.range;
    if (!range) return this.splice(this.end, this.end, `${this.indent()}${key}: ${value}${this.newline}`);
    const from = this.start + range[0];
    const to = from + this.file.slice(from, this.start + range[1]).trimEnd().length;
    if (from < to) return this.splice(from, to, value);
    return this.splice(
      from,
      to,
      `${this.file[from - 1] === ':' ? ' ' : ''}${value}${this.file[to] === '#' ? ' ' : ''}`,
    );
  }

  withItem(key: string, item: string): string {
    const node = this.node(key);
    const last = isSeq(node) ? node.items.at(-1) : undefined;
    if (!isSeq(node) || !isNode(last) || !last.range) return this.withText(key, flowList([...this.list(key), item]));
    const end = this.start + last.range[1];
    if (node.flow) return this.splice(end, end, `, ${flowList([item]).slice(1, -1)}`);
    const [from, to] = this.lineAt(this.start + last.range[0]);
    const indent = /^ */.exec(this.file.slice(from))?.[0] ?? '';
    return this.splice(to, to, `${indent}- ${stringify(item).trim()}${this.newline}`);
  }

  withoutItem(key: string, item: string): string {
    const node = this.node(key);
    const kept = this.list(key).filter((other) => !sameName(other, item));
    if (!isSeq(node) || node.flow) return this.withText(key, flowList(kept));
    const found = node.items.find((other) => sameName(itemText(other), item));
    return isNode(found) && found.range ? this.splice(...this.lineAt(this.start + found.range[0]), '') : this.file;
  }

  private node(key: string): Node | undefined {
    const fold = (name: unknown) => itemText(name).replace(/[\s_-]/g, '');
    const value = this.map?.items.find((pair) => sameName(fold(pair.key), fold(key)))?.value;
    return isNode(value) ? value : undefined;
  }

  private indent(): string {
    const first = this.start + (this.map?.range?.[0] ?? 0);
    return this.file.slice(this.lineAt(first)[0], first);
  }

  private lineAt(position: number): [number, number] {
    const lineBreak = this.newline.slice(-1);
    return [this.file.lastIndexOf(lineBreak, position - 1) + 1, this.file.indexOf(lineBreak, position) + 1];
  }

  private splice(from: number, to: number, text: string): string {
    return `${this.file.slice(0, from)}${text}${this.file.slice(to)}`;
  }
}

/** YAML reads the label `role: qa` as a map. */
function itemText(item: unknown): string {
  if (isMap(item)) return item.items.map(({ key, value }) => `${itemText(key)}:${itemText(value)}`).join(',');
  const value = isScalar(item) ? item.value : item;
  return typeof value === 'string' ? value.trim() : '';
}

/** YAML reads `#12` as nothing, with a comment. */
function isSwallowedNumber(item: unknown): boolean {
  return isScalar(item) && !item.value && /^\d/.test(item.comment ?? '');
}

export function flowList(items: string[]): string {
  return stringify(items, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
}
