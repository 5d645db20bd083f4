import { once } from 'node:events';
import { request } from 'node:http';
import { runAgent } from './bare-loop.js';

const [task, address] = process.argv.slice(2);

await runAgent(task, async (body, onChunk) => {
  const sent = request(`${address}/chat/completions`, { method: 'POST' }).end(JSON.stringify(body));
  const [response] = await once(sent, 'response');
  let rest = '';
  for await (const text of response.setEncoding('utf8')) {
    const frames = (rest + text).split('\n\n');
    rest = frames.pop();
    for (const frame of frames) if (frame !== 'data: [DONE]') onChunk(JSON.parse(frame.slice('data: '.length)));
  }
});
