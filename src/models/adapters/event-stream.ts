import { createParser } from 'eventsource-parser';
import { ModelError } from '../errors';
import type { StreamOptions } from '../provider';
import { asFailure, failureFrom } from './failures';

/** After the last event, the time that a server gets to close the response, which frees the connection for reuse. */
const CLOSING_MS = 1000;

/** The body of a successful response. */
export interface Incoming {
  type: string;
  /** Hands over each chunk, and rejects if the connection breaks or `take` throws. */
  read(take: (chunk: Uint8Array) => void): Promise<void>;
  close(): void;
}

export function fromResponse({ headers, body }: Response): Incoming {
  const reader = body?.getReader() as ReadableStreamDefaultReader<Uint8Array> | undefined;
  return {
    type: headers.get('content-type') ?? '',
    close: () => void reader?.cancel().catch(() => undefined),
    async read(take) {
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) take(chunk.value);
    },
  };
}

/** Builds one reply from a stream's events. */
export interface Assembler<Event> {
  /** Throws a `ModelError` for an event that reports a failure. */
  take(event: Event): void;
  /** The model has finished. Usage may still follow. */
  readonly finished: boolean;
  /** No more events are due. */
  readonly closed?: boolean;
}

/**
 * Feeds a response's events to an assembler. The SDKs' own iterators cost several promises an event, hide keep-alives
 * and `error:` lines, and take a stream that just stops for a finished one.
 */
export async function readEvents<Event>(
  pending: Promise<Incoming>,
  assembler: Assembler<Event>,
  { signal, onActivity }: StreamOptions,
): Promise<void> {
  const response = await pending.catch((error: unknown) => Promise.reject(asFailure(error)));
  const { type } = response;
  let events = 0;
  let done = false;
  const take = (data: string, name?: string) => {
    if (data.startsWith('[DONE]')) done = true;
    else if (name === 'error') throw failureFrom(parsed(data) ?? data);
    else if (data.trim()) {
      const event = parsed(data);
      if (!event) throw new ModelError('transient', 'part of the stream was not JSON');
      assembler.take(event as Event);
      events++;
    }
  };
  const parser = createParser({
    onEvent: ({ data, event }) => take(data, event),
    // llama.cpp has reported failures on an `error:` line, which is no field of the format.
    onError: ({ field, value = '' }) => field === 'error' && take(value, 'error'),
  });

  // A server that ignores `stream`, or reports an error with a 200, sends one JSON document.
  let document = type.includes('application/json') ? '' : undefined;
  const decoder = new TextDecoder();
  let closing: NodeJS.Timeout | undefined;
  // A `fetch` that the editor has replaced may not pass the signal on, and an open response is paid for.
  const close = () => response.close();
  signal.addEventListener('abort', close);
  try {
    signal.throwIfAborted();
    if (type.includes('text/html')) throw new ModelError('request', 'it sent a web page', { status: 404 });
    await response.read((chunk) => {
      const text = decoder.decode(chunk, { stream: true });
      if (document === undefined) parser.feed(text);
      else document += text;
      onActivity?.(events);
      events = 0;
      if (done || assembler.closed) closing ??= setTimeout(close, CLOSING_MS);
    });
    if (document && parsed(document)) take(document);
    else parser.feed(`${document ?? ''}\n\n`);
  } catch (error) {
    close();
    // A finished reply is paid for, and good even if the connection drops before its usage.
    if (!assembler.finished) throw asFailure(error);
  } finally {
    clearTimeout(closing);
    signal.removeEventListener('abort', close);
  }
}

export function endedEarly(): ModelError {
  return new ModelError('transient', 'the stream ended before the reply did');
}

export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
