import OpenAI from 'openai';
import { runAgent } from './bare-loop.js';

const [task, baseURL] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey: 'none' });

await runAgent(task, async (body, onChunk) => {
  for await (const chunk of await client.chat.completions.create(body)) onChunk(chunk);
});
