import type { Family } from './schemas/families';

/** How a Chat Completions server departs from the usual. */
export interface ChatQuirks {
  /** The server refuses `stream_options`, and reports usage unasked. */
  noStreamOptions?: boolean;
  /** The field that the server demands on earlier replies, even on those that had none. Others may refuse it. */
  replays?: 'thought_signature' | 'reasoning_content';
  /** Call ids must be nine letters or digits, and no user message may follow a tool result. */
  strictHistory?: boolean;
  /** The server refuses the reasoning that it sent. */
  refusesReasoning?: boolean;
  /** The server caches by `prompt_cache_key`. */
  cacheKey?: boolean;
  /** The models that cache only when the request has `cache_control`. */
  cacheControl?: RegExp;
  /** The server takes `reasoning: { effort }` in place of `reasoning_effort`. */
  nestedEffort?: boolean;
  /** The server answers a prompt that is too long with an empty stream. */
  emptyMeansOverflow?: boolean;
}

export interface Preset {
  label: string;
  api: 'responses' | 'anthropic' | 'chat';
  /** The family whose schema rules apply, whatever the model is called. */
  family?: Family;
  /** The default address. Absent when the user must give one. */
  address?: string;
  addressVariable?: string;
  needsKey: boolean;
  /** The environment variables for the key. The first that is set counts. */
  keyVariables: string[];
  /** The provider's id in genai-prices. */
  priceList?: string;
  /** Each reply says what it cost. */
  statesCharges?: boolean;
  /** A lower ceiling, for a server that queues what it cannot take and so never says that it is full. */
  concurrency?: number;
  /** A longer stall limit, for a server that is silent while a model reasons, loads or reads its prompt. */
  stallSeconds?: number;
  /** A longer wait for the listing, for a server that must load a model before it knows the window. */
  lookupSeconds?: number;
  /** How to give a model a longer window, for a server whose owner chooses it. */
  windowSetting?: string;
  quirks?: ChatQuirks;
}

const hosted = { api: 'chat', needsKey: true } as const;
const local = { api: 'chat', needsKey: false, stallSeconds: 300 } as const;

const presets = {
  anthropic: {
    label: 'Anthropic',
    api: 'anthropic',
    family: 'anthropic',
    address: 'https://api.anthropic.com',
    addressVariable: 'ANTHROPIC_BASE_URL',
    needsKey: true,
    keyVariables: ['ANTHROPIC_API_KEY'],
    priceList: 'anthropic',
    stallSeconds: 300,
  },
  openai: {
    label: 'OpenAI',
    api: 'responses',
    family: 'openai',
    address: 'https://api.openai.com/v1',
    addressVariable: 'OPENAI_BASE_URL',
    needsKey: true,
    keyVariables: ['OPENAI_API_KEY'],
    priceList: 'openai',
    stallSeconds: 300,
  },
  azure: {
    label: 'Azure OpenAI',
    api: 'responses',
    family: 'openai',
    addressVariable: 'AZURE_OPENAI_ENDPOINT',
    needsKey: true,
    keyVariables: ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY'],
    priceList: 'azure',
    stallSeconds: 300,
  },
  gemini: {
    ...hosted,
    label: 'Google Gemini',
    family: 'gemini',
    address: 'https://generativelanguage.googleapis.com/v1beta/openai',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    priceList: 'google',
    stallSeconds: 300,
    quirks: { replays: 'thought_signature', refusesReasoning: true },
  },
  openrouter: {
    ...hosted,
    label: 'OpenRouter',
    address: 'https://openrouter.ai/api/v1',
    keyVariables: ['OPENROUTER_API_KEY'],
    priceList: 'openrouter',
    statesCharges: true,
    quirks: { cacheControl: /^~?anthropic\//, nestedEffort: true },
  },
  deepseek: {
    ...hosted,
    label: 'DeepSeek',
    address: 'https://api.deepseek.com',
    keyVariables: ['DEEPSEEK_API_KEY'],
    priceList: 'deepseek',
    quirks: { replays: 'reasoning_content' },
  },
  mistral: {
    ...hosted,
    label: 'Mistral',
    address: 'https://api.mistral.ai/v1',
    keyVariables: ['MISTRAL_API_KEY'],
    priceList: 'mistral',
    quirks: { noStreamOptions: true, strictHistory: true, cacheKey: true, refusesReasoning: true },
  },
  groq: {
    ...hosted,
    label: 'Groq',
    address: 'https://api.groq.com/openai/v1',
    keyVariables: ['GROQ_API_KEY'],
    priceList: 'groq',
    quirks: { refusesReasoning: true },
  },
  ollama: {
    ...local,
    label: 'Ollama',
    address: 'http://127.0.0.1:11434/v1',
    keyVariables: ['OLLAMA_API_KEY'],
    concurrency: 4,
    lookupSeconds: 120,
    windowSetting: 'Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more',
  },
  lmstudio: {
    ...local,
    label: 'LM Studio',
    address: 'http://127.0.0.1:1234/v1',
    keyVariables: ['LM_API_TOKEN'],
    concurrency: 4,
    windowSetting: 'Load the model in LM Studio with a Context Length of 32768 or more',
    quirks: { emptyMeansOverflow: true },
  },
  llamacpp: {
    ...local,
    label: 'llama.cpp',
    address: 'http://127.0.0.1:8080/v1',
    keyVariables: ['LLAMA_API_KEY'],
    concurrency: 4,
    windowSetting: 'Start llama-server with --ctx-size 32768 or more',
  },
  vllm: {
    ...local,
    label: 'vLLM',
    address: 'http://127.0.0.1:8000/v1',
    keyVariables: ['VLLM_API_KEY'],
    windowSetting: 'Start vLLM with --max-model-len 32768 or more',
  },
  custom: {
    label: 'Another Chat Completions server',
    api: 'chat',
    needsKey: false,
    keyVariables: ['SWARM_API_KEY'],
    windowSetting: "Raise the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp)",
  },
} satisfies Record<string, Preset>;

export type PresetId = keyof typeof presets;
export const PRESETS: Record<PresetId, Preset> = presets;

export function isPresetId(name: string): name is PresetId {
  return Object.hasOwn(PRESETS, name);
}
