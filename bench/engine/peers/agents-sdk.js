import { readFile } from 'node:fs/promises';
import { Agent, OpenAIChatCompletionsModel, run, setTracingDisabled, tool } from '@openai/agents';
import OpenAI from 'openai';
import { z } from 'zod';

const [task, baseURL] = process.argv.slice(2);
setTracingDisabled(true);
const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: 'none' }), 'scripted');

async function streamed(agent, input) {
  const result = await run(agent, input, { stream: true });
  for await (const event of result) void event;
  await result.completed;
  return result.finalOutput;
}

const read = tool({
  name: 'Read',
  description: 'Reads a file.',
  parameters: z.object({ file_path: z.string() }),
  execute: ({ file_path }) => readFile(file_path, 'utf8'),
});
const reader = new Agent({ name: 'reader', model, tools: [read] });
const delegate = tool({
  name: 'DelegateTask',
  description: 'Starts a reader.',
  parameters: z.object({ task: z.string() }),
  execute: (input) => streamed(reader, input.task),
});

await streamed(new Agent({ name: 'root', model, tools: [delegate] }), task);
