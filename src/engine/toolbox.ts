import { builtInToolName } from '../protocol/tool-names';
import { BUILT_IN_TOOLS } from '../tools/built-in';
import type { Tool } from '../tools/tool';

/** Every tool that an agent of this run could be given. */
export class Toolbox {
  readonly tools: readonly Tool[] = BUILT_IN_TOOLS;
  /** Folders that tools have made part of the workspace. */
  readonly folders: readonly string[] = [];

  /** By any of its spellings. */
  find(spelling: string): Tool | undefined {
    const name = builtInToolName(spelling) ?? spelling;
    return this.tools.find((tool) => tool.spec.name === name);
  }
}
