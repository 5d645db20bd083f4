import type { StreamOptions } from '../provider';

const NAMES = ['think', 'thinking', 'thought', 'reasoning', 'seed:think'];
const TAGS = [...NAMES.map((name) => [`<${name}>`, `</${name}>`] as const), ['[THINK]', '[/THINK]'] as const];
const LONE_CLOSING = /<\/(?:seed:)?think(?:ing)?>/;
const LONGEST_TAG = 16;

export interface Content {
  text: string;
  /** With its tags. */
  thought: string;
  /** The thought had only a closing tag, so the chat template opens it. */
  wasOpened: boolean;
}

/** A chat reply's content. A server with no reasoning parser leaves the model's thinking at the start of it, in tags. */
export class TaggedContent {
  private content = '';
  private streamed = '';
  /** What has come and is neither streamed nor known to be thinking. */
  private pending = '';
  private state: 'start' | 'thinking' | 'text' = 'start';
  private closing: string | RegExp = LONE_CLOSING;
  private hasThought = false;

  /** With `startsThinking`, earlier replies have shown that the chat template opens the tag. */
  constructor(
    private readonly listener: Pick<StreamOptions, 'onText' | 'onRestart'>,
    private readonly startsThinking: boolean,
  ) {}

  add(more: string): void {
    this.content += more;
    this.pending += more;
    while (this.state !== 'text') if (!(this.state === 'start' ? this.open() : this.close())) return;
    this.stream(this.pending);
    this.pending = '';
  }

  /** Only the whole shows whether a lone closing tag ends a thought, so what was streamed may be withdrawn. */
  finish(truncated: boolean, mayBeOpened: boolean): Content {
    const content = split(this.content, mayBeOpened);
    const isAllThought = truncated && this.startsThinking && mayBeOpened && !content.thought;
    const { text } = isAllThought ? { text: '' } : content;
    if (!text.startsWith(this.streamed)) {
      this.listener.onRestart?.();
      this.streamed = '';
    }
    this.stream(text.slice(this.streamed.length));
    return { ...content, text };
  }

  private open(): boolean {
    const start = this.pending.trimStart();
    const tag = TAGS.find(([opening]) => start.startsWith(opening));
    if (!tag && TAGS.some(([opening]) => opening.startsWith(start))) {
      // Endless white space must not be scanned again and again.
      if (this.hasThought || this.pending.length > LONGEST_TAG * 4) this.pending = start;
      return false;
    }
    if (tag) this.closing = tag[1];
    if (this.hasThought) this.pending = start;
    this.state = tag || (this.startsThinking && !this.hasThought) ? 'thinking' : 'text';
    return true;
  }

  private close(): boolean {
    const { closing, pending } = this;
    const tag = typeof closing === 'string' ? closing : closing.exec(pending)?.[0];
    if (!tag || !pending.includes(tag)) {
      this.pending = pending.slice(-LONGEST_TAG);
      return false;
    }
    this.pending = pending.slice(pending.indexOf(tag) + tag.length);
    this.state = 'start';
    return (this.hasThought = true);
  }

  private stream(text: string): void {
    this.streamed += text;
    if (text) this.listener.onText(text);
  }
}

function split(content: string, mayBeOpened: boolean): Content {
  const opens = (text: string) => TAGS.find(([opening]) => text.startsWith(opening));
  const opened = mayBeOpened && !opens(content.trimStart()) ? endOfOpenedThought(content) : 0;
  let rest = content.slice(opened);
  for (let tag = opens(rest.trimStart()); tag; tag = opens(rest.trimStart())) {
    const end = rest.indexOf(tag[1]);
    rest = end < 0 ? '' : rest.slice(end + tag[1].length);
  }
  const thought = content.slice(0, content.length - rest.length);
  const text = thought ? rest.trimStart() : rest;
  if (!opened) return { text, thought, wasOpened: false };
  return { text, thought: `${LONE_CLOSING.exec(thought)?.[0].replace('/', '')}${thought}`, wasOpened: true };
}

/** 0 if there is none. An answer may also speak of the tag: in quotes, in code, in mid-sentence or after its opening one. */
function endOfOpenedThought(content: string): number {
  const match = LONE_CLOSING.exec(content);
  if (!match) return 0;
  const end = match.index + match[0].length;
  const before = content.slice(0, match.index);
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const after = content.slice(end, end + 1);
  const isInFence = (before.match(/^```/gm)?.length ?? 0) % 2 === 1;
  const isInCode = isInFence || (line.split('`').length % 2 === 0 && after !== '\n');
  const isInSentence = /^(""|''| [ ,.;:)])$/.test(before.slice(-1) + after);
  return isInCode || isInSentence || before.includes(match[0].replace('/', '')) ? 0 : end;
}
