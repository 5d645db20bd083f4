/** Each built-in tool, with what other products call it. */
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
  WebFetch: ['fetch', 'read_url_content'],
  Diagnostics: ['problems', 'lsp_diagnostics'],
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

/** Only an agent that was created with a budget has these. */
export const DELEGATION_TOOLS: readonly ToolName[] = [
  'DefineSubagent',
  'DelegateTask',
  'Wait',
  'ListAgents',
  'StopAgent',
];

const fold = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

const BY_SPELLING = new Map(
  TOOL_NAMES.flatMap((name) => [name, ...ALIASES[name]].map((spelling) => [fold(spelling), name] as const)),
);

/** Swarm's name for a built-in tool, whatever the product, letter case or word separator. */
export function builtInToolName(spelling: string): ToolName | undefined {
  return BY_SPELLING.get(fold(spelling));
}
