import type * as vscode from 'vscode';
import { loadProject } from '../definitions/project';
import type { Host } from '../engine/host';
import { Gateway } from '../models/gateway';
import { editor } from './editor';
import { settingsLayer } from './settings';

export class FolderHosts {
  private readonly hosts = new Map<string, Host>();

  static create(_context: vscode.ExtensionContext, _onChange: () => void): FolderHosts {
    return new FolderHosts();
  }

  hostOf(folder: string): Host {
    const { env } = process;
    const project = () => loadProject({ folder, env, overrides: settingsLayer() });
    const models = new Gateway({ settings: () => project().config, env });
    const host = this.hosts.get(folder) ?? { folder, env, project, models, attended: true, editor };
    this.hosts.set(folder, host);
    return host;
  }
}
