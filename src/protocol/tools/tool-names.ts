import { foldName } from './argument-names';

/** Each built-in tool, in the order that models see, with what other products call it. */
const ALIASES = {
  Read: ['read_file', 'read_files', 'read_many_files', 'view_file', 'NotebookRead'],
  Write: ['write_file', 'write_files', 'write_to_file', 'create_file'],
  Edit: ['edit_file', 'edit_files', 'MultiEdit', 'replace', 'replace_file_content', 'multi_replace_file_content'],
  Glob: ['glob_search', 'file_search', 'find_by_name', 'LS', 'list', 'list_dir', 'list_directory'],
  Grep: ['grep_search', 'search_file_content', 'text_search'],
  Bash: ['shell', 'run_shell_command', 'run_command', 'run_in_terminal'],
  BashOutput: ['TaskOutput', 'get_terminal_output'],
  KillShell: ['KillBash'],
  OpenUrl: ['open_simple_browser'],
  Browser: [],
  WebFetch: ['fetch', 'read_url_content'],
  Diagnostics: ['problems', 'lsp_diagnostics'],
  LSP: [],
  RenameSymbol: ['lsp_rename', 'vscode_renameSymbol'],
  Skill: ['invoke_skill', 'activate_skill'],
  TodoWrite: ['write_todos'],
  DefineSubagent: [],
  DelegateTask: ['Task', 'Agent', 'invoke_subagent', 'invoke_agent', 'run_subagent'],
  Wait: [],
  SendMessage: [],
  ListAgents: [],
  StopAgent: [],
  AskUser: ['AskUserQuestion', 'ask_question', 'question'],
  SubmitResult: [],
} as const satisfies Record<string, readonly string[]>;

export type ToolName = keyof typeof ALIASES;

export const TOOL_NAMES = Object.keys(ALIASES) as ToolName[];

/** The tools that an agent has only if it was created with a budget. */
export const DELEGATION_TOOLS: readonly ToolName[] = ['DefineSubagent', 'DelegateTask', 'Wait', 'StopAgent'];

const BY_SPELLING = new Map(
  TOOL_NAMES.flatMap((name) => [name, ...ALIASES[name]].map((spelling) => [foldName(spelling), name] as const)),
);

/** The built-in tool that an agent file or a rule means, whatever the product, letter case or word separator. */
export function grantedToolName(spelling: string): ToolName | undefined {
  return BY_SPELLING.get(foldName(spelling));
}

/** Variants of a tool. An agent with the tool may call them, and agent files and rules know only the tool. */
const VARIANTS = { MultiEdit: 'Edit', apply_patch: 'Edit', LS: 'Glob' } as const satisfies Record<string, ToolName>;

export type CallableName = ToolName | keyof typeof VARIANTS;

/** Further names that a model may call a tool by, but that agent files and rules do not know. */
const CALLED: Partial<Record<CallableName, readonly string[]>> = {
  MultiEdit: ['multi_replace_string_in_file', 'multi_replace_file_content'],
  apply_patch: [],
  LS: ['list', 'list_dir', 'list_directory', 'list_files'],
  Edit: ['replace_string_in_file', 'search_replace', 'str_replace'],
  Glob: ['glob_file_search'],
  Grep: ['search_files', 'grep_files'],
  Bash: ['shell_command', 'exec_command', 'execute_command', 'run_terminal_cmd'],
  Diagnostics: ['get_errors', 'read_lints'],
  TodoWrite: ['update_plan'],
  AskUser: ['ask_followup_question'],
};

const BY_CALL = new Map(
  Object.entries(CALLED).flatMap(([name, others]) =>
    [name, ...others].map((spelling) => [foldName(spelling), name as CallableName] as const),
  ),
);

/** The built-in tool that a call by this name runs. */
export function builtInToolName(spelling: string): CallableName | undefined {
  return BY_CALL.get(foldName(spelling)) ?? grantedToolName(spelling);
}

/** The tool that an agent must have to call this one. */
export function toolBehind(name: string): string {
  return Object.hasOwn(VARIANTS, name) ? VARIANTS[name as keyof typeof VARIANTS] : name;
}
