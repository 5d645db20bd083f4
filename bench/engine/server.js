// The scripted model. It shares the cores with what it measures, so it scans each request and parses none.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

const CHUNKS = 40;
const { agents, reads, pace, agent, limit = Infinity } = JSON.parse(process.argv[2]);
const counts = { answered: 0, refused: 0, reads: 0, finished: 0 };
let inFlight = 0;
let serial = 0;

const frame = (fields) =>
  `data: ${JSON.stringify({ id: 'chatcmpl-1', object: 'chat.completion.chunk', created: 1, model: 'scripted', ...fields })}\n\n`;
const delta = (content, finish_reason = null) => frame({ choices: [{ index: 0, delta: content, finish_reason }] });
const WORD = delta({ role: 'assistant', content: 'word ' });

function occurrences(body, text) {
  let count = 0;
  for (let at = body.indexOf(text); at >= 0; at = body.indexOf(text, at + 1)) count++;
  return count;
}

function callsFor(body) {
  const results = occurrences(body, '"role":"tool"');
  // A child is told the goal too, as a quotation.
  if (body.includes('"content":"Delegate the reading.')) {
    const task = 'Read data.txt.';
    return results > 0 ? [] : Array(agents).fill(['DelegateTask', { task, agent }]);
  }
  if (results > 0 && body.includes('the last line of the data', body.lastIndexOf('"role":"assistant"'))) counts.reads++;
  // Swarm ends an agent that makes one call ten times.
  const limit = reads < 10 ? undefined : 1000 + results;
  if (results < reads) return [['Read', { file_path: 'data.txt', limit }]];
  counts.finished++;
  return [];
}

function ending(calls, body) {
  const frames = calls.map(([name, input], index) => {
    const call = { index, id: `call_${++serial}`, type: 'function' };
    return delta({ tool_calls: [{ ...call, function: { name, arguments: JSON.stringify(input) } }] });
  });
  const prompt_tokens = body.length >> 2;
  const usage = { prompt_tokens, completion_tokens: CHUNKS, total_tokens: prompt_tokens + CHUNKS };
  const finish = delta({}, calls.length > 0 ? 'tool_calls' : 'stop');
  return `${frames.join('')}${finish}${frame({ choices: [], usage })}data: [DONE]\n\n`;
}

function stream(response, tail) {
  const started = performance.now();
  let sent = 0;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const sendDue = () => {
    const due = pace === 0 ? CHUNKS : Math.min(CHUNKS, Math.floor(((performance.now() - started) / pace) * CHUNKS));
    for (; sent < due; sent++) response.write(WORD);
    if (sent < CHUNKS) return void setTimeout(sendDue, pace / CHUNKS);
    inFlight--;
    counts.answered++;
    response.end(tail);
  };
  sendDue();
}

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.method !== 'POST') return void response.writeHead(404).end();
  if (inFlight >= limit) {
    counts.refused++;
    response.writeHead(429, { 'content-type': 'application/json', 'retry-after': '1' });
    return void response.end('{"error":{"message":"Too many requests at once.","code":"rate_limit_exceeded"}}');
  }
  inFlight++;
  setTimeout(stream, pace, response, ending(callsFor(body), body));
});
server.keepAliveTimeout = 0;
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => process.send(server.address().port));
process.on('message', () => process.send(counts, () => process.exit()));
