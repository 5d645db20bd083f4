import type * as vscode from 'vscode';
import type { Offer } from '../../backlog';

const KEY = 'backlog';

/** What a reload must not lose. */
export interface Unfinished {
  /** The autopilot, or the tickets that the user started. */
  work?: { folder: string; isAutopilot: boolean; tickets: string[] };
  /** The product owner's waiting proposals, by the run of their conversation. */
  offers?: Record<string, Offer & { folder: string }>;
}

export function recall({ workspaceState }: vscode.ExtensionContext): Unfinished {
  return workspaceState.get<Unfinished>(KEY, {});
}

export function remember(context: vscode.ExtensionContext, change: Unfinished): void {
  void context.workspaceState.update(KEY, { ...recall(context), ...change });
}
