import type { ToolCall } from '../../../src/protocol/conversation';
import { builtInToolName, type ToolName } from '../../../src/protocol/tool-names';

/** For each tool: a short title, the parameter that says what it acts on, and the one that holds prose. */
const WORDING: Partial<Record<ToolName, [title: string, subject: string, prose?: string]>> = {
  Read: ['Read', 'file_path'],
  Write: ['Write', 'file_path'],
  Edit: ['Edit', 'file_path'],
  Glob: ['Find', 'pattern'],
  Grep: ['Search', 'pattern'],
  Bash: ['Run', 'command'],
  BashOutput: ['Check', 'id'],
  KillShell: ['Stop', 'id'],
  OpenUrl: ['Open', 'url'],
  WebFetch: ['Fetch', 'url'],
  Skill: ['Skill', 'name'],
  DefineSubagent: ['Define', 'name', 'prompt'],
  DelegateTask: ['Delegate', 'name', 'task'],
  SendMessage: ['Message', 'to', 'message'],
  StopAgent: ['Stop', 'id'],
  AskUser: ['Ask', 'question', 'question'],
  SubmitResult: ['Submit', 'verdict', 'summary'],
};

/** A model's arguments may be anything, even broken JSON. */
export function describeCall(call: ToolCall) {
  const tool = builtInToolName(call.name);
  const [title = call.name, subjectKey, proseKey] = (tool && WORDING[tool]) ?? [];
  const parameters = parse(call.arguments);
  const text = (key = '') => (typeof parameters?.[key] === 'string' ? parameters[key] : undefined);
  const prose = text(proseKey);
  const subject =
    text(subjectKey) ??
    prose ??
    Object.keys(parameters ?? {})
      .map(text)
      .find(Boolean) ??
    '';
  const others = Object.entries(parameters ?? {}).filter(([key]) => key !== proseKey || prose === undefined);
  const listed = others.map(([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
  return {
    tool,
    title,
    subject,
    prose,
    file: text('file_path'),
    input: parameters ? listed.join('\n') : call.arguments,
  };
}

function parse(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
