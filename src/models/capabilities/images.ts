import { imageSize } from 'image-size';
import type { Image, Message } from '../../protocol/conversation';
import type { ModelError } from '../errors';

/** Claude's limits, which hold wherever it is served. */
const CLAUDE = { longestSide: 8000, mostImages: 100, manyImages: 20, longestSideOfMany: 2000 };

const NO_VISION = new RegExp(
  [
    "(not|n't|that) (support|accept)s? \\W?(images?|image_url|vision|multimodal)\\b(?!/| (format|type|size|of|larger|with))",
    '(images|image (inputs?|content)|image_url|vision)\\W? (is |are )?(not|only) (supported|enabled|allowed)',
    'unknown variant .?image',
    'not a (multimodal|vision)',
    'mmproj',
    'content must be a string',
  ].join('|'),
  'i',
);
const STATED_COUNT =
  /(?:at most|up to|only include|more than|maximum of) (\d+) image|too many images\D*(?:\d+ > )?(\d+)/i;

/** Below this many bytes, images are not why a request is too large. */
const HEAVY_BYTES = 500_000;
const TOO_MANY = 'the model takes no more images, and this is among the oldest';

interface Measure {
  /** The longer side in pixels, or 0 for bytes that are no image. */
  side: number;
  image: Image;
}

const measures = new WeakMap<Image, Measure>();

/**
 * Chooses the images that one model is sent. A refused image stays in the history, and would fail every later request.
 */
export class ImageFilter {
  /** The model has said that it takes no images. */
  refusesAll = false;
  hasSeenOne = false;
  private readonly refused = new WeakMap<Image, string>();
  private readonly accepted = new WeakSet<Image>();
  private mostImages: number;
  private longestSide: number;

  constructor(
    private readonly model: string,
    private readonly isClaude: boolean,
  ) {
    this.mostImages = isClaude ? CLAUDE.mostImages : Infinity;
    this.longestSide = isClaude ? CLAUDE.longestSide : Infinity;
  }

  /** The messages with a sentence in place of each image that cannot go, and the reasons. */
  filter(messages: readonly Message[]): { messages: readonly Message[]; reasons: string[] } {
    const all = imagesIn(messages).map((image) => measure(image).image);
    if (all.length === 0) return { messages, reasons: [] };
    const reasons = all.map((image) => this.reasonToOmit(image));
    const usable = all.flatMap((image, index) => (reasons[index] ? [] : { image, index }));
    const hasLarge = this.isClaude && usable.some(({ image }) => measure(image).side > CLAUDE.longestSideOfMany);
    const most = Math.min(this.mostImages, hasLarge ? CLAUDE.manyImages : Infinity);
    // Several at a time, or each new image would change the start of the history and miss the cache.
    const batch = Math.max(1, Math.floor(Math.min(most, usable.length) / 2));
    const surplus = Math.ceil(Math.max(0, usable.length - most) / batch) * batch;
    for (const { index } of usable.slice(0, surplus)) reasons[index] = TOO_MANY;

    let next = 0;
    const filtered = messages.map((message) => {
      if (message.role === 'assistant' || !message.images?.length) return message;
      const [start, end] = [next, (next += message.images.length)];
      const own = reasons.slice(start, end);
      const images = all.slice(start, end).filter((_, index) => !own[index]);
      if (message.images.every((image, index) => image === images[index])) return message;
      const notes = own.flatMap((reason) => (reason ? `[An image is left out here, because ${reason}.]` : []));
      return { ...message, images, text: [message.text, ...notes].join('\n') };
    });
    return { messages: filtered, reasons: [...new Set(reasons)].filter((reason) => reason !== undefined) };
  }

  answered(sent: readonly Message[]): void {
    for (const image of imagesIn(sent)) {
      this.accepted.add(image);
      this.hasSeenOne = true;
    }
  }

  /** Learns from a refusal. Returns true if it is about images, of which fewer are then sent. */
  learn({ kind, message, details }: ModelError, sent: readonly Message[]): boolean {
    const images = imagesIn(sent);
    const said = message.replaceAll(this.model.length > 3 ? this.model : '\0', '');
    if (images.length === 0) return false;
    if (kind === 'overflow') {
      // Images are few tokens and many bytes, so compaction would keep them.
      const isTooLarge = details.status === 413 && !/token/i.test(said) && bytesOf(images) > HEAVY_BYTES;
      return isTooLarge && this.refuse(firstHalf(images), 'the request was too large with it');
    }
    if (!this.hasSeenOne && NO_VISION.test(said)) return (this.refusesAll = true);
    if (!/image|\bvision|multimodal|media.?type/i.test(said)) return false;

    const count = /many-image/.test(said) ? CLAUDE.manyImages : Number(STATED_COUNT.exec(said)?.slice(1).find(Boolean));
    if (count < images.length) {
      this.mostImages = Math.min(this.mostImages, count);
      return true;
    }
    const side = Number(/(\d+) pixels/.exec(said)?.[1]);
    if (images.some((image) => measure(image).side > side)) {
      this.longestSide = Math.min(this.longestSide, side);
      return true;
    }
    return this.refuse(this.suspects(images), `the provider refused it: ${said.slice(0, 200).replace(/\.$/, '')}`);
  }

  /** The images that may have caused a refusal, which seldom names one. */
  private suspects(images: Image[]): Image[] {
    const untried = images.filter((image) => !this.accepted.has(image));
    const unreadable = untried.filter((image) => measure(image).side === 0);
    if (unreadable.length > 0) return unreadable;
    return firstHalf(untried.length > 0 ? untried.toSorted((a, b) => b.base64.length - a.base64.length) : images);
  }

  private refuse(images: Image[], reason: string): true {
    for (const image of images) this.refused.set(image, reason);
    return true;
  }

  reasonToOmit(image: Image): string | undefined {
    if (measure(image).side > this.longestSide) return `it is over ${this.longestSide} pixels wide or high`;
    if (this.isClaude && image.base64.length > 5 * 2 ** 20) return 'it is over 3.75 MB';
    return this.refused.get(image);
  }
}

/** Measures an image and corrects its media type, which is often only a guess from a file name. */
function measure(given: Image): Measure {
  let known = measures.get(given);
  if (known) return known;
  try {
    const { width, height, type = '' } = imageSize(Buffer.from(given.base64, 'base64'));
    const mediaType = /^(png|jpg|gif|webp)$/.test(type) ? `image/${type.replace('jpg', 'jpeg')}` : undefined;
    const image = !mediaType || mediaType === given.mediaType ? given : { ...given, mediaType };
    known = { side: mediaType ? Math.max(width, height) : 0, image };
  } catch {
    known = { side: 0, image: given };
  }
  measures.set(given, known).set(known.image, known);
  return known;
}

function imagesIn(messages: readonly Message[]): Image[] {
  return messages.flatMap((message) => (message.role !== 'assistant' && message.images) || []);
}

function bytesOf(images: Image[]): number {
  return images.reduce((sum, { base64 }) => sum + base64.length, 0);
}

function firstHalf(images: Image[]): Image[] {
  return images.slice(0, Math.ceil(images.length / 2));
}
