import { readFile } from 'node:fs/promises';

const tool = (name, parameter) => ({
  type: 'function',
  function: { name, parameters: { type: 'object', properties: { [parameter]: { type: 'string' } } } },
});
const tools = [tool('DelegateTask', 'task'), tool('Read', 'file_path')];

/** The least that a tree of agents can do. `stream` sends a request and calls back with each chunk. */
export async function runAgent(task, stream) {
  const messages = [{ role: 'user', content: task }];
  for (;;) {
    const reply = { role: 'assistant', content: '', tool_calls: [] };
    await stream({ model: 'scripted', stream: true, messages, tools }, ({ choices: [choice] }) => {
      reply.content += choice?.delta.content ?? '';
      reply.tool_calls.push(...(choice?.delta.tool_calls ?? []));
    });
    if (reply.tool_calls.length === 0) return reply.content;
    const results = reply.tool_calls.map(async ({ id, function: call }) => {
      const input = JSON.parse(call.arguments);
      const content = await (call.name === 'Read' ? readFile(input.file_path, 'utf8') : runAgent(input.task, stream));
      return { role: 'tool', tool_call_id: id, content };
    });
    messages.push(reply, ...(await Promise.all(results)));
  }
}
