import { formatTokens } from '../../protocol/usage';
import type { ModelRequest } from '../provider';
import { estimateInput } from './history';

/** Text counts as unread when the server's count is under this share of the estimate. */
const LEAST_SHARE_READ = 0.6;
/** Below these sizes the estimate is too rough to judge by. */
const SHORTEST_PROMPT = 2048;
const SHORTEST_TOOLS = 400;

/** Warns when a token count shows that a self-hosted server has silently dropped the tools or part of the prompt. */
export function unreadPrompt(
  request: ModelRequest,
  read: number,
  model: string,
  windowSetting: string,
): string | undefined {
  const sent = estimateInput(request);
  if (read >= sent * LEAST_SHARE_READ) return undefined;
  const seen = `The server read only ${formatTokens(read)} of about ${formatTokens(sent)} tokens`;
  const text = estimateInput({ ...request, tools: [] });
  const tools = sent - text;
  if (tools >= SHORTEST_TOOLS && read >= text * LEAST_SHARE_READ && read < text + tools / 4) {
    return `${seen}, so it seems not to show ${model} its tools. Choose a model whose chat template has tool calls.`;
  }
  if (sent < SHORTEST_PROMPT) return undefined;
  return (
    `${seen}, so it seems to drop part of the prompt. ${windowSetting}, ` +
    `and give the same number as context_window under models."${model}" in ~/.swarm/config.yaml.`
  );
}
