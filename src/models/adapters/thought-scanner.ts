export interface Tag {
  opening: string;
  /** The tags that end the thought. With none, the opening tag stands alone. */
  closings: string[];
}

const NAMES = ['think', 'thinking', 'thought', 'reasoning', 'seed:think'];
const FINAL_CHANNEL = '<|channel|>final<|message|>';

export const TAGS: Tag[] = [
  ...NAMES.map((name) => ({ opening: `<${name}>`, closings: [`</${name}>`] })),
  { opening: '[THINK]', closings: ['[/THINK]'] },
  { opening: '◁think▷', closings: ['◁/think▷'] },
  { opening: '<|channel|>analysis<|message|>', closings: ['<|end|>', FINAL_CHANNEL] },
  { opening: '<|channel>thought', closings: ['<channel|>'] },
  { opening: '<|START_THINKING|>', closings: ['<|END_THINKING|>'] },
  ...['<|start|>assistant', FINAL_CHANNEL, '<|START_RESPONSE|>'].map((opening) => ({ opening, closings: [] })),
];
const LONGEST_TAG = 32;

/** Separates text from thinking as it streams. A thought opens at the start of a line, outside code fences. */
export class ThoughtScanner {
  /** The thinking, with its tags. Special tokens and their contents are left out: chat templates refuse them. */
  thought = '';
  hasTags = false;
  /** What has come and is not yet known to be text or thinking. */
  private pending = '';
  private open?: Tag & { body: string };
  private place: 'start' | 'after tag' | 'line start' | 'in line' = 'start';
  private hasText = false;
  private line = '';
  private fence?: string;

  /** `openedUntil` has the tags that end a thought which the chat template has opened. */
  constructor(private readonly openedUntil?: string[]) {}

  /** Returns the text that is now certain. */
  add(more: string, isLast = false): string {
    this.pending += more;
    let text = '';
    while (this.pending) {
      if (this.open) {
        if (!this.close(this.open)) break;
      } else if (this.place === 'in line') text += this.takeLine();
      else if (!this.begin(isLast)) break;
    }
    return text;
  }

  /** Returns the rest of the text. A later tag that is never closed may only be the first word of a sentence. */
  end(more: string, truncated: boolean): string {
    const text = this.add(more, true);
    if (!this.open) return text;
    const { opening } = this.open;
    const body = this.open.body + this.pending;
    if (this.hasText && !truncated && body.startsWith(' ')) return text + opening + body;
    this.keep(opening + body);
    return text;
  }

  /** False until there is enough to tell whether a tag opens here. */
  private begin(isLast: boolean): boolean {
    const { pending, place } = this;
    const start = place === 'line start' ? pending.replace(/^ {1,3}/, '') : pending.trimStart();
    const tag = TAGS.find(({ opening }) => start.startsWith(opening));
    // ReplyTooLong white space must not be scanned again and again.
    if (place === 'after tag' || (!start && pending.length > LONGEST_TAG * 2)) this.pending = start;
    if (tag) {
      this.pending = start.slice(tag.opening.length);
      this.open = tag.closings.length > 0 ? { ...tag, body: '' } : undefined;
      this.place = 'after tag';
      this.hasTags = true;
    } else if (!isLast && TAGS.some(({ opening }) => opening.startsWith(start))) return false;
    else if (place === 'start' && this.openedUntil) this.open = { opening: '', closings: this.openedUntil, body: '' };
    else this.place = 'in line';
    return true;
  }

  private close(open: Tag & { body: string }): boolean {
    const { pending } = this;
    const ends = open.closings.filter((tag) => pending.includes(tag)).map((tag) => pending.indexOf(tag) + tag.length);
    const end = ends.length > 0 ? Math.min(...ends) : Math.max(0, pending.length - LONGEST_TAG);
    open.body += pending.slice(0, end);
    this.pending = pending.slice(end);
    if (ends.length === 0) return false;
    this.keep(open.opening + open.body);
    this.open = undefined;
    this.place = 'after tag';
    return true;
  }

  private keep(thought: string): void {
    if (!thought.startsWith('<|')) this.thought += thought;
  }

  private takeLine(): string {
    const text = this.pending.slice(0, this.pending.indexOf('\n') + 1 || undefined);
    this.pending = this.pending.slice(text.length);
    this.line += text;
    this.hasText = true;
    if (!text.endsWith('\n')) return text;
    const [, marks, rest = ''] = /^[ \t]*(?:[-*+] +|\d+[.)] +)?(`{3,}|~{3,})(.*)/.exec(this.line) ?? [];
    if (!this.fence) this.fence = rest.includes('`') ? undefined : marks;
    else if (marks?.startsWith(this.fence) && !rest.trim()) this.fence = undefined;
    this.line = '';
    if (!this.fence) this.place = 'line start';
    return text;
  }
}
