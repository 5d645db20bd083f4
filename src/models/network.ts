let direct = false;

/** Whether requests may do without `fetch`. Never in VS Code, whose own `fetch` follows the editor's proxy settings. */
export function isDirect(): boolean {
  return direct;
}

export function setDirect(allowed: boolean): void {
  direct = allowed;
}
