import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { nextBatch } from '../batch';
import { ModelError } from '../errors';
import { parseJson } from '../parse-json';
import { LONGEST_REPLY, type StreamOptions } from '../provider';
import { asFailure, failureFrom } from './failures';

/** After the last event, the time that a server gets to close the response, which frees the connection for reuse. */
const CLOSING_MS = 1000;
/** The longest event. One can hold a whole reply, escaped, and the request's tools too. */
const LONGEST_EVENT = 3 * LONGEST_REPLY;
/**
 * The longest stream, against events that add nothing. A real reply takes about 100 characters of stream for each one.
 */
const LONGEST_STREAM = 64 * LONGEST_REPLY;
/** What a call, a block or an item counts for in a reply's size, so that there cannot be endless empty ones. */
export const PART_SIZE = 50;

/** Builds one reply from a stream's events. */
export interface Assembler<Event> {
  /** Throws a `ModelError` for an event that reports a failure. */
  take(event: Event): void;
  /** The events that arrived together have been taken, so their text can be passed on in one piece. */
  flush?(): void;
  /** The model has finished. Usage may still follow. */
  readonly finished: boolean;
  /** No more events are due. */
  readonly closed?: boolean;
  /** The characters of text, thinking and arguments so far. */
  readonly size: number;
  /** The model has begun thinking that is billed but not streamed in full. */
  readonly thinksUnseen?: boolean;
}

/**
 * Feeds a response's events to an assembler. The SDKs' own iterators cost several promises an event, hide keep-alives
 * and `error:` lines, and take a stream that just stops for a finished one. Returns true if the reply was cut off
 * for its size.
 */
export async function readEvents<Event>(
  pending: Promise<IncomingMessage>,
  assembler: Assembler<Event>,
  { signal, onActivity, onProgress }: StreamOptions,
): Promise<boolean> {
  const response = await pending;
  const type = response.headers['content-type'] ?? '';
  let events = 0;
  let done = false;
  let [total, unparsed] = [0, 0];
  const take = (data: string, name?: string) => {
    unparsed = 0;
    if (data.startsWith('[DONE]')) done = true;
    else if (name === 'error') throw failureFrom(parseJson(data) ?? data);
    else if (data.trim()) {
      const event = parseJson(data);
      if (!event) throw new ModelError('transient', 'part of the stream was not JSON');
      assembler.take(event as Event);
      events++;
      if (assembler.size > LONGEST_REPLY) throw new ReplyTooLong();
    }
  };
  const parser = createParser({
    onEvent: ({ data, event }) => take(data, event),
    // llama.cpp has reported failures on an `error:` line, which is no field of the format.
    onError: ({ field, value = '' }) => field === 'error' && take(value, 'error'),
  });

  // A server that ignores `stream`, or reports an error with a 200, sends one JSON document.
  let document = type.includes('application/json') ? '' : undefined;
  let closing: NodeJS.Timeout | undefined;
  const close = () => void response.destroy();
  try {
    signal.throwIfAborted();
    if (type.includes('text/html')) throw new ModelError('request', 'it sent a web page', { status: 404 });
    await forEachChunk(response, (chunk) => {
      const text = total === 0 ? chunk.replace(/^\uFEFF/, '') : chunk;
      total += text.length;
      unparsed += text.length;
      try {
        if (document === undefined) parser.feed(text);
        else document += text;
      } finally {
        assembler.flush?.();
        onProgress?.(assembler.size, assembler.thinksUnseen ?? false);
      }
      if (unparsed > LONGEST_EVENT || total > LONGEST_STREAM) throw new ReplyTooLong();
      onActivity?.(events);
      events = 0;
      if (done || assembler.closed) closing ??= setTimeout(close, CLOSING_MS);
    });
    if (document && parseJson(document)) take(document);
    else parser.feed(`${document ?? ''}\n\n`);
  } catch (error) {
    close();
    if (error instanceof ReplyTooLong && (!assembler.finished || assembler.size > LONGEST_REPLY)) {
      if (assembler.size > 0) return true;
      if (unparsed > LONGEST_EVENT) onProgress?.(LONGEST_REPLY, false);
      // Not `transient`: another try would be paid for in the same way.
      throw new ModelError('request', 'its answer never ended, and held no reply');
    }
    // A finished reply is paid for, and good even if the connection drops before its usage.
    if (!assembler.finished) throw asFailure(error);
  } finally {
    clearTimeout(closing);
  }
  return false;
}

class ReplyTooLong extends Error {}

/**
 * Hands over a body as text, all that has arrived at a time: a busy swarm finds ten events in one read of a socket.
 * Rejects if the connection breaks or `take` throws.
 */
function forEachChunk(response: IncomingMessage, take: (text: string) => void): Promise<void> {
  return new Promise((resolve, reject: (error: Error) => void) => {
    finished(response, (error) => (error ? reject(error) : resolve(nextBatch())));
    const decoder = new StringDecoder();
    response.on('readable', () => {
      try {
        for (let bytes; !response.destroyed && (bytes = response.read() as Buffer | null);) take(decoder.write(bytes));
      } catch (error) {
        reject(error as Error);
        response.destroy();
      }
    });
  });
}

/** The fields of a reply that say how long it was. One that was cut off counts as the longest. */
export function sizeFields({ size }: Assembler<never>, isCutOff: boolean, atLimit: boolean) {
  return { truncated: isCutOff || atLimit, size: isCutOff ? Math.max(size, LONGEST_REPLY) : size };
}

/** The failure for a finish reason such as `abort`: the server gave up, so what came is no answer. */
export function endedWith(reason: string): ModelError {
  return new ModelError('transient', `the reply ended with "${reason}"`);
}

/** The failure for a tool call that the server could not read and dropped. The text before it is no answer. */
export function lostCall(): ModelError {
  return new ModelError('transient', 'the reply ended for a tool call, but held none');
}

export function endedEarly(): ModelError {
  return new ModelError('transient', 'the stream ended before the reply did');
}
