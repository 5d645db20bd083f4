import type { AssistantMessage, Message, ToolSpec } from '../protocol/conversation';

export interface ModelRequest {
  /** `provider/name` for the gateway; the bare name for a provider. */
  model: string;
  system: string;
  tools: readonly ToolSpec[];
  /** Holds earlier calls and their results even when `tools` is empty, as on an agent's last call. */
  messages: readonly Message[];
}

export interface TokenCounts {
  /** Includes the cached tokens. */
  input: number;
  cached: number;
  output: number;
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
}

/** One attempt at one request. Failures are `ModelError`s; retrying is the gateway's job. */
export interface Provider {
  complete(request: ModelRequest, options: StreamOptions): Promise<ProviderReply>;
}
