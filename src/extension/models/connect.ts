import * as vscode from 'vscode';
import { endpointOf } from '../../models/endpoint';
import type { ProviderSettings } from '../../models/settings';
import type { Connection } from '../../models/setup';
import { messageOf, Refusal } from '../../protocol/errors';
import { orCancel } from '../commands';

export const STEP = { title: 'Set Up a Model', ignoreFocusOut: true };

/**
 * Asks for what the provider needs. `typedKey` is absent when the user keeps the key that there is.
 * `lastTyped` is the address of an attempt that failed.
 */
export async function askConnection(
  provider: string,
  settings: ProviderSettings,
  storedKeyAt: (address: string | undefined) => string | undefined,
  lastTyped: string | undefined,
): Promise<Connection & { typedKey?: string; typedAddress?: string }> {
  const { env } = process;
  const known = endpointOf(provider, settings, env);
  const { preset, keyVariable } = known;
  // A hosted provider is always at its own address. A local one may be anywhere.
  const baseUrl =
    preset.needsKey && preset.address ? known.address : await askAddress(preset.label, lastTyped ?? known.address);
  const moved = baseUrl !== known.address;
  const storedKey = storedKeyAt(baseUrl);
  const kept = storedKey ?? known.key;
  const source = kept === storedKey ? 'the stored key' : keyVariable;
  const ifEmpty = kept
    ? ` Leave it empty to use ${source}.`
    : preset.needsKey
      ? ''
      : ' Leave it empty if there is none.';
  const typed = await orCancel(
    vscode.window.showInputBox({
      ...STEP,
      prompt: `Paste the API key. It is kept in VS Code's secret storage.${ifEmpty}`,
      password: true,
      validateInput: (key) => (key.trim() || ifEmpty ? undefined : `${preset.label} needs a key.`),
    }),
  );
  const typedKey = typed.trim() || undefined;
  const typedAddress = moved ? baseUrl : undefined;
  return { provider, type: settings.type, baseUrl, key: typedKey ?? kept, env, typedKey, typedAddress };
}

async function askAddress(label: string, value: string | undefined): Promise<string> {
  const address = await orCancel(
    vscode.window.showInputBox({
      ...STEP,
      prompt: `${label}: enter the address of its API.`,
      placeHolder: 'https://example.com/v1',
      value,
      validateInput: (text) =>
        /^https?:$/.test(URL.parse(text.trim())?.protocol ?? '') ? undefined : 'Start with http:// or https://.',
    }),
  );
  return address.trim();
}

/** Runs a request behind a notification that can cancel it. */
export function withProgress<Result>(title: string, work: (signal: AbortSignal) => Promise<Result>): Thenable<Result> {
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(options, (_, token) => {
    const controller = new AbortController();
    token.onCancellationRequested(() => controller.abort(new vscode.CancellationError()));
    return work(controller.signal);
  });
}

/** Repeats the steps for as long as they are refused and the user wants to. */
export async function withRetryPrompt<Result>(steps: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await steps();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const options = { modal: true, detail: messageOf(error) };
      await orCancel(vscode.window.showErrorMessage('The model did not answer.', options, 'Try Again'));
    }
  }
}
