/** What other products call a parameter, in whichever tool has it. Letter case and word separators do not count. */
const OTHER_NAMES: Record<string, readonly string[] | undefined> = {
  file_path: ['path', 'file', 'filename', 'target_file', 'absolute_path', 'relative_workspace_path'],
  path: [
    'dir_path',
    'dir',
    'directory',
    'folder',
    'file_path',
    'target_directory',
    'relative_workspace_path',
    'directory_path',
    'search_path',
    'search_directory',
  ],
  files: ['paths', 'file_paths', 'file_path', 'path'],
  content: ['contents', 'text', 'file_text', 'code_content'],
  old_string: ['old_str', 'old_text', 'target_content'],
  new_string: ['new_str', 'new_text', 'replacement_content'],
  replace_all: ['allow_multiple'],
  edits: ['replacements'],
  input: ['patch', 'patch_text'],
  pattern: ['query', 'regex', 'glob_pattern'],
  command: ['cmd', 'command_line'],
  workdir: ['cwd', 'dir_path', 'directory', 'working_directory', 'working_dir'],
  id: ['bash_id', 'shell_id', 'task_id', 'agent_id'],
  task: ['prompt'],
  agent: ['subagent_type', 'agent_type', 'agent_name'],
  to: ['recipient'],
  message: ['content'],
};

/** Normalizes a name for comparison: `filePath` and `file_path` are one name, while `-c` and `-C` are two. */
export function foldName(name: string): string {
  return /^-\w$/.test(name) ? name : name.toLowerCase().replace(/[\s_-]/g, '');
}

export function otherNames(parameter: string): readonly string[] {
  return OTHER_NAMES[parameter] ?? [];
}
