/** A module of its own, since the package is an ES module, which the command's cached code cannot import. */
export async function ripgrepPath(): Promise<string> {
  return (await import('@vscode/ripgrep')).rgPath;
}
