/** A conversation in Swarm's own terms. Each provider adapter translates it when it calls. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

interface UserMessage {
  role: 'user';
  text: string;
  images?: Image[];
}

export interface AssistantMessage {
  role: 'assistant';
  text: string;
  calls: ToolCall[];
  reasoning?: ReasoningState;
}

interface ToolMessage {
  role: 'tool';
  callId: string;
  text: string;
  isError: boolean;
  images?: Image[];
}

export interface ToolCall {
  /** Unique within the conversation. */
  id: string;
  name: string;
  /** As the model sent them: not necessarily valid JSON. */
  arguments: string;
}

/** Opaque to everyone but the provider that made it, and replayed to that provider alone. */
export interface ReasoningState {
  provider: string;
  data: unknown;
}

export interface Image {
  mediaType: string;
  base64: string;
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}
