import { imageSize } from 'image-size';
import { chatObjection } from '../../support/chat-rules';
import { anthropicSchema, geminiSchema, openAiSchema, otherSchema } from './schema-rules';

// Each function says why a provider would refuse a request, if it would. Nothing here comes from src.

const NAME = /^[a-zA-Z0-9_-]{1,64}$/;

const unknownField = (object: object, known: string) =>
  Object.keys(object).find((key) => !known.split(' ').includes(key));
const firstOf = (list, rule) => (list ?? []).map(rule).find(Boolean);

function anthropic(body) {
  const { messages, tools, tool_choice: choice, thinking } = body;
  const extra = unknownField(body, 'model messages system tools tool_choice max_tokens thinking output_config stream');
  if (extra) return `${extra}: Extra inputs are not permitted`;
  if (body.max_tokens > 128_000) return `max_tokens: ${body.max_tokens} > 128000, which is the maximum allowed`;
  if (choice?.type === 'any' && thinking?.type === 'adaptive')
    return 'Thinking may not be enabled when tool_choice forces tool use.';
  if (messages[0].role !== 'user' || messages.at(-1).role !== 'user')
    return 'The conversation must end with a user message';
  const blocks = messages.flatMap(({ content }) => content);
  const marks = [...(body.system ?? []), ...blocks].flatMap((block) => block.cache_control ?? []);
  if (marks.length > 4) return 'A maximum of 4 blocks with cache_control may be provided';
  if (marks.some(({ ttl }, index) => ttl === '1h' && index > 0 && marks[index - 1].ttl !== '1h'))
    return 'a 1h cache_control block must not come after a 5m one';
  const uses = blocks.filter(({ type }) => type === 'tool_use');
  if (new Set(uses.map(({ id }) => id)).size < uses.length) return '`tool_use` ids must be unique';
  if (uses.length > 0 && !tools) return 'Requests which include `tool_use` blocks must define `tools`';
  const inner = blocks.flatMap((block) => (Array.isArray(block.content) ? block.content : [block]));
  if (inner.some(({ type, text }) => type === 'text' && !text.trim())) return 'text content blocks must be non-empty';
  return (
    firstOf(tools, ({ name, input_schema: schema }, index) => {
      const objection = NAME.test(name) ? anthropicSchema(schema) : 'name: String should match pattern';
      return objection && `tools.${index}.custom.input_schema: ${objection}`;
    }) ??
    firstOf(messages, (message, index) => anthropicTurn(message, messages[index - 1])) ??
    anthropicImages(inner.filter(({ type }) => type === 'image'))
  );
}

function anthropicTurn({ role, content }, previous) {
  if (content.length === 0) return 'all messages must have non-empty content';
  if (role === 'assistant') {
    if (content.at(-1).type === 'thinking') return 'The final block in an assistant message cannot be `thinking`';
    return content.some(({ type, signature }) => type === 'thinking' && !signature) && 'Invalid `signature`';
  }
  const asked = (previous?.content ?? []).filter(({ type }) => type === 'tool_use').map(({ id }) => id);
  const results = content.filter(({ type }) => type === 'tool_result');
  if (results.length !== asked.length || content.slice(0, asked.length).some((one) => !asked.includes(one.tool_use_id)))
    return '`tool_use` ids were found without `tool_result` blocks immediately after';
  const mixed = results.some((one) => one.is_error && [one.content].flat().some(({ type }) => type === 'image'));
  return mixed && 'all content must be type `text` if `is_error` is true';
}

function anthropicImages(images) {
  if (images.length > 100) return `Too many images and documents: ${images.length} > 100`;
  return firstOf(images, ({ source }) => {
    let size;
    try {
      size = imageSize(Buffer.from(source.data, 'base64'));
    } catch {
      return 'Could not process image';
    }
    if (source.media_type !== `image/${size.type.replace('jpg', 'jpeg')}`) return 'Image does not match the media type';
    const side = Math.max(size.width, size.height);
    if (side > 8000) return 'At least one of the image dimensions exceed max allowed size: 8000 pixels';
    const tooLarge = side > 2000 && images.length > 20;
    return (
      tooLarge && 'At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels'
    );
  });
}

function responses(body) {
  const { input, tools } = body;
  const known =
    'model instructions input tools tool_choice stream store include reasoning max_output_tokens prompt_cache_key';
  if (unknownField(body, known)) return `Unknown parameter: '${unknownField(body, known)}'.`;
  if (body.prompt_cache_key?.length > 64) return "Invalid 'prompt_cache_key': string too long.";
  if (tools?.length > 128) return tooManyTools(tools);
  const ids = (wanted) => input.flatMap(({ type, call_id: id }) => (type === wanted ? id : []));
  if (ids('function_call').join() !== ids('function_call_output').join())
    return 'No tool output found for function call.';
  return (
    firstOf(tools, ({ name, parameters, strict }) => {
      const objection = NAME.test(name) && strict === false ? openAiSchema(parameters) : 'it is not strict';
      return objection && `Invalid schema for function '${name}': ${objection}.`;
    }) ??
    firstOf(input, ({ type, encrypted_content: sealed, call_id: id }, index) => {
      if (id?.length > 64) return `Invalid 'input[${index}].call_id': string too long.`;
      if (type === 'reasoning' && !sealed) return 'Items are not persisted when `store` is set to false.';
      const isAlone = type === 'reasoning' && !/^(function_call|message|reasoning)$/.test(input[index + 1]?.type);
      return isAlone && "Item of type 'reasoning' was provided without its required following item.";
    })
  );
}

const tooManyTools = (tools) =>
  `Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length ${tools.length} instead.`;

const chat =
  (schemaRule, own: (body) => unknown = () => undefined) =>
  (body) =>
    chatObjection(body) ||
    own(body) ||
    firstOf(body.tools, ({ function: { parameters } }, index) => {
      const objection = parameters && schemaRule(parameters, body.model);
      return objection && `tools[0].function_declarations[${index}].${objection}`;
    });

const replies = ({ messages }) => messages.filter(({ role }) => role === 'assistant');
const CHAT_FIELDS = 'model messages tools tool_choice stream max_tokens response_format reasoning_effort';

function gemini(body) {
  const extra = unknownField(body, `${CHAT_FIELDS} stream_options`);
  if (extra) return `Invalid JSON payload received. Unknown name "${extra}": Cannot find field.`;
  if (body.max_tokens > 65_536)
    return 'maxOutputTokens: the supported range is from 1 (inclusive) to 65537 (exclusive).';
  const isUnsigned = ({ tool_calls: calls }) => calls && !calls[0].extra_content?.google?.thought_signature;
  return replies(body).some(isUnsigned) && 'Function call is missing a thought_signature.';
}

function mistral(body) {
  const extra =
    unknownField(body, `${CHAT_FIELDS} prompt_cache_key`) ??
    firstOf(body.messages, (message) => unknownField(message, 'role content tool_calls tool_call_id'));
  if (extra) return `${extra}: Extra inputs are not permitted`;
  return firstOf(body.messages, ({ role, tool_call_id: id }, index) => {
    if (id && !/^[a-zA-Z0-9]{9}$/.test(id))
      return `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
    return role === 'user' && body.messages[index - 1]?.role === 'tool' && "Unexpected role 'user' after role 'tool'";
  });
}

function groq(body) {
  if (body.tools?.length > 128) return "'tools' : maximum number of items is 128";
  return replies(body).some((one) => 'reasoning_content' in one) && "property 'reasoning_content' is unsupported";
}

function deepseek(body) {
  if (body.tools?.length > 128) return tooManyTools(body.tools);
  const isMissing = replies(body).some((one) => one.reasoning_content === undefined);
  return isMissing && 'The `reasoning_content` in the thinking mode must be passed back to the API.';
}

function kimi(body) {
  const isMissing = replies(body).some((one) => one.tool_calls && !one.reasoning_content);
  return isMissing && 'thinking is enabled but reasoning_content is missing in assistant tool call message at index 2';
}

const BEHIND_OPENROUTER = { anthropic: anthropicSchema, openai: openAiSchema, google: geminiSchema };
const routed = chat((schema, model) => BEHIND_OPENROUTER[model.split('/')[0]](schema));

/** By `provider/name`. */
export const RULES: Record<string, (body) => string | false | undefined> = {
  'anthropic/claude-sonnet-4-6': anthropic,
  'openai/gpt-5.4': responses,
  'azure/production': responses,
  'gemini/gemini-3-flash': chat(geminiSchema, gemini),
  'openrouter/anthropic/claude-sonnet-4.6': routed,
  'openrouter/openai/gpt-5.4': routed,
  'openrouter/google/gemini-3-flash': routed,
  'mistral/mistral-medium-latest': chat(otherSchema, mistral),
  'groq/openai/gpt-oss-120b': chat(otherSchema, groq),
  'deepseek/deepseek-v4-pro': chat(openAiSchema, deepseek),
  'llamacpp/qwen3': chat(otherSchema),
  'custom/kimi-k2.5': chat(otherSchema, kimi),
};
