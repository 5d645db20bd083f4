const NAME = /^[a-zA-Z0-9_-]{1,64}$/;

/** Why any Chat Completions server would refuse this request, if it would. */
export function chatObjection({ model, messages, tools, tool_choice: choice }: ReturnType<typeof JSON.parse>) {
  if (!model) return 'You must provide a model parameter.';
  if (!messages?.length) return "Invalid 'messages': empty array.";
  if (tools?.length === 0) return "Invalid 'tools': empty array.";
  if (choice && !tools) return "'tool_choice' is only allowed when 'tools' are specified.";

  const names = new Set();
  for (const [index, { function: tool }] of (tools ?? []).entries()) {
    if (!NAME.test(tool.name)) return `Invalid 'tools[${index}].function.name': string does not match pattern.`;
    if (names.has(tool.name)) return `Duplicate function name at tools[${index}].`;
    if (tool.parameters && tool.parameters.type !== 'object')
      return `Invalid schema for function '${tool.name}': schema must be of 'type: "object"'.`;
    names.add(tool.name);
  }

  const unanswered = new Set();
  const missing = () => `These tool_call_ids did not have response messages: ${[...unanswered].join(', ')}`;
  for (const [index, { role, content, tool_calls: calls, tool_call_id: answers }] of messages.entries()) {
    const at = `messages[${index}]`;
    if (role === 'tool' && !unanswered.delete(answers)) return `${at}: a 'tool' message must answer a preceding call.`;
    if (role !== 'tool' && unanswered.size > 0) return missing();
    if (role === 'system' && index > 0) return `${at}: the system message must come first.`;
    if (role === 'assistant' && !content && !calls) return `${at}: it must have either content or tool_calls.`;
    if (role !== 'assistant' && (content ?? null) === null) return `${at}: content is missing.`;
    if (role !== 'user' && Array.isArray(content) && content.some(({ type }) => type !== 'text'))
      return `${at}: image URLs are only allowed for messages with role 'user'.`;
    if (calls?.length === 0) return `Invalid '${at}.tool_calls': empty array.`;
    for (const { id, function: call } of calls ?? []) {
      if (!id || unanswered.has(id)) return `${at}: each call needs an id of its own.`;
      if (!NAME.test(call.name)) return `${at}: a call's name does not match the pattern.`;
      if (!isJsonObject(call.arguments)) return `${at}: a call's arguments must be a JSON object.`;
      unanswered.add(id);
    }
  }
  if (unanswered.size > 0) return missing();
  return messages.at(-1).role === 'assistant' ? 'The last message must be from the user or a tool.' : undefined;
}

function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text) !== null && text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}
