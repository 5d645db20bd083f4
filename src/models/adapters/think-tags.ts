import type { StreamOptions } from '../provider';
import { TAGS, ThoughtScanner } from './thought-scanner';

/** Closing tags that end a thought which a chat template may have opened. */
const LONE_CLOSINGS = ['</think>', '</thinking>', '</seed:think>', '◁/think▷', '<|END_THINKING|>'];
const END_OF_ANSWER = /<\|(?:return|end|END_RESPONSE)\|>\s*$/;

export interface Content {
  text: string;
  /** The thinking, with its tags. */
  thought: string;
  /** The thought had only a closing tag, so the chat template opens it. */
  wasOpened: boolean;
}

/** A chat reply's content. A server with no reasoning parser leaves the model's thinking in it, in tags. */
export class TaggedContent {
  private content = '';
  private streamed = '';
  private readonly scanner: ThoughtScanner;

  /** With `startsThinking`, earlier replies have shown that the chat template opens the tag. */
  constructor(
    private readonly listener: Pick<StreamOptions, 'onText' | 'onRestart'>,
    private readonly startsThinking: boolean,
  ) {
    this.scanner = new ThoughtScanner(startsThinking ? LONE_CLOSINGS : undefined);
  }

  add(more: string): void {
    this.content += more;
    this.stream(this.scanner.add(more));
  }

  /**
   * Splits the whole content. Only then is it known whether a lone closing tag ends a thought, so text may be
   * withdrawn.
   */
  finish(truncated: boolean, mayBeOpened: boolean): Content {
    const start = this.content.trimStart();
    const opensItself = TAGS.some(({ opening }) => start.startsWith(opening));
    const opening = mayBeOpened && !opensItself ? missingOpening(this.content) : '';
    const isAllThought = truncated && this.startsThinking && mayBeOpened && !opensItself && !opening;
    const whole = new ThoughtScanner();
    const said = isAllThought ? '' : whole.end(opening + this.content, truncated);
    const text = whole.hasTags ? said.replace(END_OF_ANSWER, '') : said;
    if (!text.startsWith(this.streamed)) {
      this.listener.onRestart?.();
      this.streamed = '';
    }
    this.stream(text.slice(this.streamed.length));
    return { text, thought: whole.thought, wasOpened: Boolean(opening) };
  }

  private stream(text: string): void {
    this.streamed += text;
    if (text) this.listener.onText(text);
  }
}

/**
 * The tag that the chat template wrote, if a lone closing one shows that it did. An answer may also speak of the tag: in
 * quotes, in code, in mid-sentence or after its opening one.
 */
function missingOpening(content: string): string {
  const [closing] = LONE_CLOSINGS.filter((tag) => content.includes(tag)).sort(
    (a, b) => content.indexOf(a) - content.indexOf(b),
  );
  if (!closing) return '';
  const opening = TAGS.find(({ closings }) => closings.includes(closing))?.opening ?? '';
  const end = content.indexOf(closing) + closing.length;
  const before = content.slice(0, end - closing.length);
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const after = content.slice(end, end + 1);
  const isInFence = (before.match(/^```/gm)?.length ?? 0) % 2 === 1;
  const isInCode = isInFence || (line.split('`').length % 2 === 0 && after !== '\n');
  const isInSentence = /^(""|''| [ ,.;:)])$/.test(before.slice(-1) + after);
  return isInCode || isInSentence || before.includes(opening) ? '' : opening;
}
