/** One word of a shell line, whatever is in it. */
export function shellWord(text: string): string {
  return /^(?!\w+=)[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** The shell line for a command that came as a list of arguments, as Codex's does. Anything else stays as it is. */
export function asShellLine(command: unknown): unknown {
  if (!Array.isArray(command) || !command.every((word): word is string => typeof word === 'string')) return command;
  const [program = '', flags = '', script] = command;
  // Unwrapped, so that rules and prompts see the command itself.
  if (command.length === 3 && /^(?:\/usr)?(?:\/bin\/)?(?:ba|z)?sh$/.test(program) && /^-l?c$/.test(flags))
    return script;
  return command.length === 1 ? program : command.map(shellWord).join(' ');
}
