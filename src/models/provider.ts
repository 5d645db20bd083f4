import type { AssistantMessage, Message, ToolSpec } from '../protocol/conversation';
import type { ModelOptions } from './settings';

export interface ModelRequest {
  /** `provider/name` for the gateway; the bare name for a provider. */
  model: string;
  system: string;
  tools: readonly ToolSpec[];
  /** Holds earlier calls and their results even when `tools` is empty, as on an agent's last call. */
  messages: readonly Message[];
  /** The model has just written a call as text. */
  missedCall?: boolean;
  /** The reply must be a call, where the provider can be told so. */
  mustCall?: boolean;
}

/** What a provider is handed: every call has a valid name and a JSON object, and all reasoning state is its own. */
export interface ProviderRequest extends ModelRequest {
  maxOutputTokens: number;
  effort?: ModelOptions['reasoning_effort'];
  toolCalls?: ModelOptions['tool_calls'];
  /** A JSON Schema that the server holds the reply's text to. */
  replySchema?: object;
}

export interface TokenCounts {
  /** Includes the tokens read from the cache and written to it. */
  input: number;
  cached: number;
  cacheWritten?: number;
  output: number;
  /** Dollars, when the provider states what it charged. */
  cost?: number;
}

export interface ProviderReply {
  message: AssistantMessage;
  /** Absent when the server reports none. */
  tokens?: TokenCounts;
  /** The output limit cut the reply short. */
  truncated: boolean;
}

export interface StreamOptions {
  signal: AbortSignal;
  onText: (text: string) => void;
  /** The stream is alive, and brought this many events: 0 for a keep-alive. */
  onActivity?: (events: number) => void;
}

/** One attempt at one request. Failures are `ModelError`s; retrying is the gateway's job. */
export interface Provider {
  complete(request: ProviderRequest, options: StreamOptions): Promise<ProviderReply>;
  /** For a provider that knows its models without asking a server. */
  has?(model: string): boolean;
  facts?(model: string): { contextWindow?: number; vision?: boolean } | undefined;
}

/** A provider that is reached over HTTP. */
export interface Adapter extends Provider {
  listModels(signal: AbortSignal): Promise<string[]>;
}
