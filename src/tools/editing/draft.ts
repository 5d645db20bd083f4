import { Refusal } from '../../protocol/errors';
import { decodeText, encodeText, isPlain, type FileText } from '../../workspace/files/file-text';
import { displayPath } from '../../workspace/paths/paths';
import type { FileWrite, ToolContext } from '../context';
import { binaryFileError } from '../read';
import { missingFileError } from '../search/near-name';
import { editAscii } from './ascii-edit';
import { withEndingsOf } from './line-endings';

type Contents = Omit<FileWrite, 'added' | 'removed'>;

/** The files as one call would leave them. Each step sees the ones before, and nothing is written. */
export class Draft {
  private readonly files = new Map<string, Contents>();

  constructor(private readonly context: ToolContext) {}

  changes(): Contents[] {
    return [...this.files.values()].filter(({ before, after }) =>
      before && after ? !before.equals(after) : before !== after,
    );
  }

  async isEmpty(file: string): Promise<boolean> {
    return !(await this.open(file)).after?.length;
  }

  /**
   * Replaces a whole file, if the model has seen all of it. Read shows no encoding or line endings, so those are kept.
   */
  async write(file: string, content: string): Promise<void> {
    const contents = await this.open(file);
    const bytes = contents.after ?? contents.before;
    const old = bytes && (await this.decode(file, bytes));
    const refuse = (why: string) => new Refusal(`Nothing was written to ${this.shown(file)}: ${why}`);
    if (old?.kind === 'binary') throw refuse('it is binary, or UTF-16 that nothing declares.');
    if (old?.kind === 'lossy') throw refuse(`${old.cause}, so characters would be lost. Change a part with Edit.`);
    const unseen = old?.text ? this.context.files.firstUnseen(file) : undefined;
    if (old && unseen !== undefined) {
      const lines = old.text.replaceAll('\r\n', '\n').slice(0, unseen).split('\n');
      const column = lines.at(-1)?.length;
      const place = `offset ${lines.length}${column ? `, column ${column + 1}` : ''}`;
      throw refuse(`you have not seen all of it, and the rest would be lost. Use Edit, or Read on with ${place}.`);
    }
    contents.after = await this.encode(file, withEndingsOf(old?.text ?? '', content), bytes);
  }

  /** Applies `change` to a file's text. `given` is the model's own text in the change. */
  async edit(file: string, given: string, change: (text: string) => string): Promise<void> {
    const { contents, bytes } = await this.existing(file);
    const old = await this.decode(file, bytes);
    if (old.kind === 'binary') throw binaryFileError(this.shown(file));
    if (old.kind === 'exact') {
      contents.after = await this.encode(file, change(old.text), bytes);
      return;
    }
    const after = old.hasAscii && editAscii(bytes, given, change);
    const allowed = old.hasAscii
      ? ' You can replace only ASCII with ASCII, and not right after a non-ASCII character.'
      : '';
    if (!after) throw new Refusal(`${this.shown(file)} was not changed: ${old.cause}.${allowed}`);
    contents.after = after;
  }

  /** One version of a file in UTF-8, as a person or a model reads it. */
  async inUtf8(file: string, bytes: Buffer | undefined): Promise<Buffer | undefined> {
    if (!bytes || isPlain(bytes)) return bytes;
    const decoded = await this.decode(file, bytes);
    return decoded.kind === 'binary' ? bytes : Buffer.from(decoded.text);
  }

  async delete(file: string): Promise<void> {
    (await this.existing(file)).contents.after = undefined;
  }

  async move(file: string, target: string): Promise<void> {
    const { contents, bytes } = await this.existing(file);
    const arrival = await this.open(target);
    if (arrival.after) throw new Refusal(`${this.shown(target)} exists. To move a file there, delete it first.`);
    Object.assign(arrival, { after: bytes, movedFrom: contents.movedFrom ?? file });
    contents.after = undefined;
  }

  private async open(file: string): Promise<Contents> {
    let contents = this.files.get(file);
    if (!contents) {
      const before = await this.context.files.readForChange(file);
      this.files.set(file, (contents = { file, before, after: before }));
    }
    return contents;
  }

  private async existing(file: string): Promise<{ contents: Contents; bytes: Buffer }> {
    const contents = await this.open(file);
    if (contents.after) return { contents, bytes: contents.after };
    if (contents.before) throw new Refusal(`${this.shown(file)} is deleted or moved earlier in this call.`);
    throw await missingFileError(file, this.context, 'Create it with Write.');
  }

  private decode(file: string, bytes: Buffer): Promise<FileText> {
    return decodeText(bytes, () => this.context.files.declaredEncoding(file));
  }

  private encode(file: string, text: string, old: Buffer | undefined): Promise<Buffer> {
    return encodeText(text, old, () => this.context.files.declaredEncoding(file), this.shown(file));
  }

  private shown(file: string): string {
    return displayPath(this.context.workspace, file);
  }
}
