import { call, type Script, type Turn } from '../../test/support/model-server';
import { delegate } from '../../test/support/scripts';

const LEADS = 9;
const PER_LEAD = 110;
const STREAMING_PER_LEAD = 11;
const LONG_LOG = { replies: 100, calls: 99 };
const CHUNKS = 20;
const CHUNK_MS = 50;

/** The leads, their specialists and the archivist. */
export const AGENTS = LEADS * (PER_LEAD + 1) + 1;
export const REQUESTS = LEADS * PER_LEAD;
export const LAST_WORDS = 'The archive is complete.';

const PROSE =
  'I checked **the booking rules** in `notes.txt`:\n\n- a stay has a first and a last night\n- no overlap\n\n';
const read = (limit: number) => call('Read', { file_path: 'notes.txt', limit });
const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));

/** Streams for a second, then calls a tool, so that its row and its log keep changing. */
function streamThenRead({ response, step }: Turn): undefined {
  const send = (choice: object) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  let sent = 0;
  const timer = setInterval(() => {
    if (sent++ < CHUNKS) return send({ delta: { content: 'more words ' } });
    const { name, args } = read(step + 1);
    const tool = {
      index: 0,
      id: `read_${step}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    };
    send({ delta: { tool_calls: [tool] }, finish_reason: 'tool_calls' });
    response.end('data: [DONE]\n\n');
    clearInterval(timer);
  }, CHUNK_MS);
  response.on('close', () => clearInterval(timer));
}

/** One agent writes a log of 10,000 entries. Then 990 specialists each hold a request open, and 99 of them stream. */
export const load: Script = (turn) => {
  const { agent, step, news } = turn;
  if (agent === 'root') {
    if (step === 0) return delegate('archivist', { budget: 1 });
    return news.includes(LAST_WORDS)
      ? times(LEADS, (index) => delegate(`lead-${index}`, { budget: PER_LEAD }))
      : 'Waiting.';
  }
  if (agent === 'archivist') {
    // Each call differs, since Swarm ends an agent that repeats one.
    return step < LONG_LOG.replies
      ? { text: PROSE, calls: times(LONG_LOG.calls, (index) => call('ListAgents', { search: `x${step}x${index}` })) }
      : PROSE + LAST_WORDS;
  }
  if (agent.startsWith('lead'))
    return step === 0 ? times(PER_LEAD, (index) => delegate(`worker-${index}`)) : 'Waiting.';
  return Number(agent.split('-')[1]) >= PER_LEAD - STREAMING_PER_LEAD ? streamThenRead(turn) : undefined;
};
