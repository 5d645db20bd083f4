interface VsCodeApi {
  postMessage(message: unknown): void;
  /** What the page last saved. It outlives the page when the view is hidden or the window reloads. */
  getState(): unknown;
  setState(state: unknown): void;
}

declare function acquireVsCodeApi(): VsCodeApi;

/** VS Code's webview API, which a page may acquire only once. */
export const vscode = acquireVsCodeApi();
