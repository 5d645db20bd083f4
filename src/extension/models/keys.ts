import type * as vscode from 'vscode';

const SECRET = 'providerKeys';

/** Provider keys in VS Code's SecretStorage, with a copy in memory because the gateway cannot wait for them. */
export class Keys {
  private byProvider: Record<string, string | undefined> = {};

  constructor(private readonly secrets: vscode.SecretStorage) {}

  async load(): Promise<void> {
    this.byProvider = JSON.parse((await this.secrets.get(SECRET)) ?? '{}') as typeof this.byProvider;
  }

  get(provider: string): string | undefined {
    return Object.hasOwn(this.byProvider, provider) ? this.byProvider[provider] : undefined;
  }

  get providers(): string[] {
    return Object.keys(this.byProvider).filter((provider) => this.get(provider));
  }

  /** Without a key, forgets the stored one. */
  async set(provider: string, key: string | undefined): Promise<void> {
    this.byProvider = { ...this.byProvider, [provider]: key };
    await this.secrets.store(SECRET, JSON.stringify(this.byProvider));
  }
}
