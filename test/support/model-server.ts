import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { chatObjection } from './chat-rules';

export interface Call {
  name: string;
  /** A string goes out as it is, so that a test can send broken JSON. */
  args: object | string;
}

/** One request, read for a script. */
export interface Turn {
  /** The agent's name. The root's is `root`. */
  agent: string;
  /** How many replies are in its history. */
  step: number;
  system: string;
  /** Its first message. */
  task: string;
  /** Everything since its last reply: tool results, then mail. */
  news: string;
  /** The results of its last reply's calls. */
  results: string[];
  tools: string[];
  body: { model: string; messages: WireMessage[]; tools?: { function: { name: string; description: string } }[] };
  /** For a script that answers by itself, as with an HTTP error. */
  response: ServerResponse;
}

interface WireMessage {
  role: string;
  content: string | { text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

interface FullReply {
  text?: string;
  calls?: Call[];
  finish?: string;
  tokens?: { input: number; output: number };
}

/** `undefined` leaves the response to the script, or hanging. */
export type Reply = string | Call | Call[] | FullReply | undefined;
export type Script = (turn: Turn) => Reply | Promise<Reply>;

export const call = (name: string, args: object | string = {}): Call => ({ name, args });

/** Never answers, as a model that is still thinking. */
export const hang: Script = () => undefined;

/** A script from each agent's replies, in order. An agent that runs out of them says "Done." */
export function byAgent(replies: Record<string, (Reply | Script)[]>): Script {
  return (turn) => {
    const reply = replies[turn.agent]?.[turn.step] ?? 'Done.';
    return typeof reply === 'function' ? reply(turn) : reply;
  };
}

/** A Chat Completions server on loopback that plays a script, and refuses what any real one would. */
export async function startModelServer(script: Script) {
  const turns: Turn[] = [];
  const open = new Set<ServerResponse>();
  let calls = 0;

  const server = createServer(async (request, response) => {
    if (request.method === 'GET') {
      response.setHeader('content-type', 'application/json');
      return void response.end(JSON.stringify({ data: [{ id: 'scripted' }] }));
    }
    const body = await json(request).catch(() => undefined);
    if (!body) return;
    const message = chatObjection(body);
    if (message) {
      response.writeHead(400, { 'content-type': 'application/json' });
      return void response.end(JSON.stringify({ error: { message, type: 'invalid_request_error' } }));
    }
    const turn = readTurn(body as Turn['body'], response);
    turns.push(turn);
    open.add(response);
    response.on('close', () => open.delete(response));
    const reply = await script(turn);
    if (reply !== undefined && !response.headersSent) stream(response, inFull(reply), () => `call_${++calls}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    turns,
    turnsOf: (agent: string) => turns.filter((turn) => turn.agent === agent),
    inFlight: () => open.size,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

export function textOf({ content }: WireMessage): string {
  return typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');
}

function readTurn(body: Turn['body'], response: ServerResponse): Turn {
  const { messages } = body;
  const [system = '', task = ''] = ['system', 'user'].map(
    (role) => messages.filter((message) => message.role === role).map(textOf)[0],
  );
  const news = messages.slice(messages.findLastIndex((message) => /assistant|system/.test(message.role)) + 1);
  return {
    agent:
      /<notice>You are "([^"]+)"/.exec(task)?.[1].replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code)) ??
      'root',
    step: messages.filter((message) => message.role === 'assistant').length,
    system,
    task,
    news: news.map(textOf).join('\n'),
    results: news.filter((message) => message.role === 'tool').map(textOf),
    tools: body.tools?.map((tool) => tool.function.name) ?? [],
    body,
    response,
  };
}

function inFull(reply: NonNullable<Reply>): FullReply {
  if (typeof reply === 'string') return { text: reply };
  if (Array.isArray(reply)) return { calls: reply };
  return 'name' in reply ? { calls: [reply] } : reply;
}

function stream(response: ServerResponse, { text = '', calls = [], finish, tokens }: FullReply, newId: () => string) {
  const send = (chunk: object) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const delta = (content: object) => send({ choices: [{ index: 0, delta: content }] });
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const content of text.match(/.{1,200}/gsu) ?? []) delta({ content });
  for (const [index, { name, args }] of calls.entries()) {
    const argumentText = typeof args === 'string' ? args : JSON.stringify(args);
    delta({ tool_calls: [{ index, id: newId(), type: 'function', function: { name, arguments: argumentText } }] });
  }
  send({ choices: [{ index: 0, delta: {}, finish_reason: finish ?? (calls.length > 0 ? 'tool_calls' : 'stop') }] });
  const usage = tokens && { prompt_tokens: tokens.input, completion_tokens: tokens.output };
  // Without `tokens`, the count follows the request's size, as a real server's does.
  const input = Math.ceil(Number(response.req.headers['content-length'] ?? 4000) / 4);
  send({ choices: [], usage: usage ?? { prompt_tokens: input, completion_tokens: 20 } });
  response.end('data: [DONE]\n\n');
}
