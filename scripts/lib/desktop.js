export const hasDisplay = process.platform !== 'linux' || Boolean(process.env.DISPLAY ?? process.env.WAYLAND_DISPLAY);

/** The path of a downloaded desktop VS Code, where one can be fetched and shown. */
export async function fetchDesktop() {
  if (!hasDisplay) return undefined;
  const { downloadAndUnzipVSCode } = await import('@vscode/test-electron');
  return downloadAndUnzipVSCode().catch((error) => console.warn(`VS Code could not be downloaded: ${error.message}`));
}
