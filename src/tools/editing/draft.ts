import { isAscii, isUtf8 } from 'node:buffer';
import { Refusal } from '../../protocol/errors';
import { displayPath } from '../../workspace/paths';
import type { FileWrite, ToolContext } from '../context';
import { refuseBinary } from '../read';
import { missing } from '../search/near-name';

const BOM = '\uFEFF';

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

  /** Read shows neither a byte order mark nor carriage returns, so a model cannot know to keep them. */
  async write(file: string, content: string): Promise<void> {
    const contents = await this.open(file);
    const old = (contents.after ?? contents.before)?.toString() ?? '';
    const crlf = old.includes('\r\n') && !/(?<!\r)\n/.test(old);
    const text = crlf ? content.replace(/\r?\n/g, '\r\n') : content;
    contents.after = Buffer.from(old.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text);
  }

  /** `given` is the model's text in the change. What is not UTF-8 is read a byte to a character, so that none is lost. */
  async edit(file: string, given: string, change: (text: string) => string): Promise<void> {
    const { contents, bytes } = await this.existing(file);
    refuseBinary(this.shown(file), bytes);
    const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    if (encoding !== 'utf8' && !isAscii(Buffer.from(given))) {
      throw new Refusal(`${this.shown(file)} is not UTF-8, so only plain ASCII text can be replaced in it.`);
    }
    const text = bytes.toString(encoding);
    const mark = text.startsWith(BOM) ? BOM : '';
    contents.after = Buffer.from(mark + change(text.slice(mark.length)), encoding);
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
    throw await missing(file, this.context, 'Create it with Write.');
  }

  private shown(file: string): string {
    return displayPath(this.context.workspace, file);
  }
}
