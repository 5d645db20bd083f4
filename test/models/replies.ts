import { delta, DONE, finish, toolCall, usage } from './wire';

/** A reply in no API's terms. */
export interface Said {
  thought?: string;
  text?: string;
  calls?: { id: string; name: string; args: string }[];
  /** The API's own word, or `limit`. */
  ending?: string;
}

export const named = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

function anthropic({ thought, text, calls = [], ending }: Said) {
  const blocks = [
    thought && [
      { type: 'thinking', thinking: '', signature: '' },
      { type: 'thinking_delta', thinking: thought },
      { type: 'signature_delta', signature: 'S' },
    ],
    text && [
      { type: 'text', text: '' },
      { type: 'text_delta', text },
    ],
    ...calls.map(({ id, name, args }) => [
      { type: 'tool_use', id, name, input: {} },
      { type: 'input_json_delta', partial_json: args },
    ]),
  ].filter(Boolean) as object[][];
  const reason = ending === 'limit' ? 'max_tokens' : (ending ?? (calls.length > 0 ? 'tool_use' : 'end_turn'));
  return [
    { type: 'message_start', message: { usage: { input_tokens: 10, output_tokens: 1 } } },
    ...blocks.flatMap(([start, ...deltas], index) => [
      { type: 'content_block_start', index, content_block: start },
      ...deltas.map((one) => ({ type: 'content_block_delta', index, delta: one })),
    ]),
    { type: 'message_delta', delta: { stop_reason: reason }, usage: { output_tokens: 20 } },
    { type: 'message_stop' },
  ].map(named);
}

function responses({ thought, text, calls = [], ending }: Said) {
  const output = [
    thought && { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SEALED' },
    text && { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text }] },
    ...calls.map(({ id, name, args }) => ({
      type: 'function_call',
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: args,
    })),
  ].filter(Boolean);
  const details = ending && { reason: ending === 'limit' ? 'max_output_tokens' : ending };
  const response = { output, incomplete_details: details, usage: { input_tokens: 10, output_tokens: 20 } };
  return [
    ...(text ? [{ type: 'response.output_text.delta', delta: text }] : []),
    ...output.map((item) => ({ type: 'response.output_item.done', item })),
    { type: ending ? 'response.incomplete' : 'response.completed', response },
  ];
}

function chat({ thought, text, calls = [], ending }: Said) {
  return [
    delta({ reasoning_content: thought }),
    delta({ content: text }),
    ...calls.map(({ id, name, args }, index) => toolCall({ index, id }, name, args)),
    finish(ending === 'limit' ? 'length' : ending),
    usage(10, 20),
    DONE,
  ];
}

/** The reply's events, in the API that `provider/name` speaks. */
export function eventsFor(model: string, said: Said): (object | string)[] {
  if (model.startsWith('anthropic/')) return anthropic(said);
  return /^(openai|azure)\//.test(model) ? responses(said) : chat(said);
}
