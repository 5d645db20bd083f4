import { mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import type { ToolResult } from '../../protocol/events';
import { digestOf } from '../../workspace/files/contents';
import { syncStatOf } from '../../workspace/paths/paths';
import { replaceSync } from '../../workspace/paths/replace-sync';

/** A part of this many characters or more is stored beside the journal. */
const STORED_FROM = 32 * 1024;
/** A part this long that is in the journal itself is not held in memory after a replay. */
const FORGOTTEN_FROM = 1024;
const LOST_TEXT = "[This is missing from the run's folder.]";
const LOST_IMAGE = "[An image is left out here, because it is missing from the run's folder.]";

/** What a journal's line has in place of a string: the name and size of a file among the run's contents. */
const Reference = z.object({ sha256: z.string().regex(/^[\da-f]{64}$/), bytes: z.int() });
type Reference = z.infer<typeof Reference>;

/** A string in a tool's result that can be long. Models write far too little for any other to be. */
interface Part {
  holder: object;
  key: 'text' | 'diff' | 'base64';
  /** Finds the same part in a copy of the result. */
  pick: (result: ToolResult) => string | undefined;
}

/** Keeps large parts beside the journal, once each. The run then reads them from there too. */
export class LargeParts {
  private readonly waiting: { part: Part; reference: Reference; bytes: Buffer }[] = [];

  constructor(private readonly contents: string) {}

  get areWaiting(): boolean {
    return this.waiting.length > 0;
  }

  /** The result as it is journalled, with references in place of its large parts. */
  setAside(result: ToolResult): object {
    const parts = partsOf(result);
    if (parts.every(({ pick }) => (pick(result) ?? '').length < STORED_FROM)) return result;
    const { change, images } = result;
    const copy = { ...result, change: change && { ...change }, images: images?.map((image) => ({ ...image })) };
    const copied = partsOf(copy);
    for (const [index, part] of parts.entries()) {
      const text = part.pick(copy) ?? '';
      if (text.length < STORED_FROM) continue;
      const bytes = Buffer.from(text, encodingOf(part));
      const reference = { sha256: digestOf(bytes), bytes: bytes.length };
      this.waiting.push({ part, reference, bytes });
      Object.assign(copied[index]?.holder ?? {}, { [part.key]: reference });
    }
    return copy;
  }

  /** Writes the queued parts. After a failure they all stay queued. */
  write(): void {
    mkdirSync(this.contents, { recursive: true });
    for (const { reference, bytes } of this.waiting) {
      if (!isStored(this.contents, reference)) replaceSync(path.join(this.contents, reference.sha256), bytes);
    }
    for (const { part, reference } of this.waiting.splice(0)) readFromStore(part, this.contents, reference);
  }
}

/** Resolves the references in a journalled result. Returns the long parts that were in the line itself. */
export function attachParts(result: ToolResult, contents: string): Part[] {
  const inLine: Part[] = [];
  const lost = new Set<object>();
  for (const part of partsOf(result)) {
    const value: unknown = part.pick(result);
    if (typeof value === 'string') {
      if (value.length >= FORGOTTEN_FROM) inLine.push(part);
      continue;
    }
    const reference = Reference.safeParse(value).data;
    if (reference && isStored(contents, reference)) readFromStore(part, contents, reference);
    else if (part.key === 'base64') lost.add(part.holder);
    else Object.assign(part.holder, { [part.key]: LOST_TEXT });
  }
  if (lost.size === 0) return inLine;
  // A provider would refuse every request that has an empty image.
  result.images = result.images?.filter((image) => !lost.has(image));
  Object.defineProperty(result, 'text', { value: `${result.text}\n${LOST_IMAGE}` });
  return [];
}

export function forgetParts(parts: Part[], readAgain: () => ToolResult | undefined): void {
  for (const part of parts) {
    onDemand(part, () => {
      const result = readAgain();
      return result && part.pick(result);
    });
  }
}

/** Drops a message's copy of a result's text until it is first read, which for an ended agent is never. */
export function deferText(message: { text: string }, result: ToolResult): void {
  if (message.text.length < FORGOTTEN_FROM || message.text !== result.text) return;
  let text: string | undefined;
  Object.defineProperty(message, 'text', { get: () => (text ??= result.text) });
}

function partsOf(result: ToolResult): Part[] {
  const parts: Part[] = [{ holder: result, key: 'text', pick: ({ text }) => text }];
  if (result.change) parts.push({ holder: result.change, key: 'diff', pick: ({ change }) => change?.diff });
  for (const [index, holder] of (result.images ?? []).entries()) {
    parts.push({ holder, key: 'base64', pick: ({ images }) => images?.[index]?.base64 });
  }
  return parts;
}

function encodingOf({ key }: Part): BufferEncoding {
  return key === 'base64' ? 'base64' : 'utf8';
}

/** Whether a part is stored whole. A power cut can leave a file short. */
function isStored(contents: string, { sha256, bytes }: Reference): boolean {
  return syncStatOf(path.join(contents, sha256))?.size === bytes;
}

function readFromStore(part: Part, contents: string, { sha256 }: Reference): void {
  onDemand(part, () => readFileSync(path.join(contents, sha256), encodingOf(part)));
}

function onDemand({ holder, key }: Part, load: () => string | undefined): void {
  // A closed run stays on screen, and can be deleted meanwhile.
  const lost = key === 'base64' ? '' : LOST_TEXT;
  const get = () => {
    try {
      return load() ?? lost;
    } catch {
      return lost;
    }
  };
  Object.defineProperty(holder, key, { get });
}
