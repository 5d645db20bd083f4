import path from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { NO_HOOKS } from '../../workspace/checkouts';
import { tryGitSync } from '../../workspace/git';
import { realPath } from '../../workspace/paths';
import { userHome } from '../../workspace/storage';
import type { Location } from '../run-paths';
import { Masker } from './masker';
import { quotedFiles } from './quoted-files';
import { SecretFiles } from './secret-files';
import { secretsIn, type Secret } from './values';

const STRETCH_MS = 10;
/** A search that takes less than this follows every command. A slower one gets a twentieth of the time. */
const QUICK_SEARCH_MS = 50;
const SEARCH_SHARE = 20;
const SEARCH_EVERY_MS = 1000;
const MOST_PATHS_FOR_GIT = 100;

interface Checkout {
  files: SecretFiles;
  searching?: Promise<void>;
  /** Of the last search. */
  startedAt: number;
  took: number;
}

/** The values that the secret files have held during a run, and which agent the user has let see which. */
export class Secrets {
  private readonly masker = new Masker();
  private readonly known = new Map<string, Secret>();
  private readonly names = new Set<string>();
  private readonly byFile = new Map<string, Set<Secret>>();
  private readonly shown = new Map<string, Set<Secret>>();
  private readonly checkouts = new Map<string, Checkout>();

  constructor(private readonly location: Location) {}

  /** For one text outside a run. */
  static now(location: Location, ...others: string[]): Secrets {
    const secrets = new Secrets(location);
    for (const folder of [location.folder, ...others]) {
      const { files } = secrets.checkout(realPath(process.cwd(), folder));
      Array.from(files.search());
      files.readChanged();
      secrets.learnCommitted(files);
    }
    return secrets;
  }

  get isEmpty(): boolean {
    return this.masker.isEmpty;
  }

  /** Catches up with the main folder and a checkout. `touched` are files that a call names. */
  async refresh(workspace: string, { afterCommand = false, touched = [] as string[] } = {}): Promise<void> {
    const askedAt = performance.now();
    for (const folder of new Set([this.location.folder, workspace])) {
      const checkout = this.checkout(folder);
      const { files } = checkout;
      while (checkout.searching) await checkout.searching;
      const { startedAt, took } = checkout;
      const isQuick = afterCommand && took < QUICK_SEARCH_MS;
      const wait = isQuick ? 0 : Math.max(SEARCH_EVERY_MS, took * SEARCH_SHARE);
      if (askedAt - startedAt > wait) {
        await (checkout.searching = search(checkout).finally(() => (checkout.searching = undefined)));
      } else if (afterCommand) files.searchTopFolder();
      if (folder === workspace) for (const file of touched) files.add(file);
      files.readChanged();
      await files.decoded;
      if (startedAt === -Infinity && folder === this.location.folder) this.learnCommitted(files);
    }
  }

  /** Takes up the values that a command's output quotes from secret files. */
  learnQuoted(output: string, folder: string): void {
    for (const [file, lines] of quotedFiles(output, (name) => this.names.has(name))) {
      this.learn(path.resolve(folder, file), lines.join('\n'));
    }
  }

  /** The user has allowed the read of these files that gave this text, so the agent may go on seeing what it shows. */
  show(agent: string, files: string[], text: string): void {
    const shown = this.shown.get(agent) ?? new Set<Secret>();
    for (const { secret } of this.masker.find(text)) {
      if (files.some((file) => this.byFile.get(file)?.has(secret))) this.shown.set(agent, shown.add(secret));
    }
  }

  mask(text: string, agent?: string): string {
    const shown = agent === undefined ? undefined : this.shown.get(agent);
    return this.masker.replace(text, (found) => (shown?.has(found.secret) ? found.text : found.mask));
  }

  isMask(text: string): boolean {
    return this.masker.knows(text);
  }

  /** The pieces of a text that masking would replace with this mask. */
  hiddenBy(mask: string, text: string): string[] {
    return this.masker.find(text).flatMap((found) => (found.mask === mask ? found.text : []));
  }

  private checkout(folder: string): Checkout {
    let checkout = this.checkouts.get(folder);
    if (checkout) return checkout;
    const home = realPath(folder, userHome(this.location.env));
    const files = new SecretFiles(folder, home, (file, text) => this.learn(file, text));
    this.checkouts.set(folder, (checkout = { files, startedAt: -Infinity, took: 0 }));
    return checkout;
  }

  /** Nothing is forgotten: a value that has left its file may still be in a log, and still be good. */
  private learn(file: string, text: string): void {
    const ofFile = this.byFile.get(file) ?? new Set<Secret>();
    this.byFile.set(file, ofFile);
    for (const secret of secretsIn(file, text)) {
      const key = `${secret.after ?? ''}\n${secret.value}`;
      const known = this.known.get(key);
      ofFile.add(known ?? secret);
      this.names.add(secret.name.replace(/\.\w+$/, ''));
      if (known) continue;
      this.known.set(key, secret);
      this.masker.add(secret);
    }
  }

  /** What a tracked file held before its uncommitted edits, which git shows in more forms than could be parsed. */
  private learnCommitted({ top, paths }: SecretFiles): void {
    if (!top || paths.length === 0) return;
    for (const command of [['diff-index', '--cached', 'HEAD'], ['diff-files']]) {
      const args = [...NO_HOOKS, '--literal-pathspecs', ...command, '-p', '--', ...paths.slice(0, MOST_PATHS_FOR_GIT)];
      this.learnQuoted(tryGitSync(args, { cwd: top, env: this.location.env }) ?? '', top);
    }
  }
}

/** In stretches, so that a large tree does not hold up the process. */
async function search(checkout: Checkout): Promise<void> {
  const steps = checkout.files.search();
  let stretchStart = (checkout.startedAt = performance.now());
  let took = 0;
  while (!steps.next().done) {
    if (performance.now() - stretchStart < STRETCH_MS) continue;
    took += performance.now() - stretchStart;
    await breathe();
    stretchStart = performance.now();
  }
  checkout.took = took + performance.now() - stretchStart;
}
