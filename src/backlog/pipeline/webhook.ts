import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { timeoutSignal } from '../../protocol/abort';
import { messageOf } from '../../protocol/errors';
import { replaceSync } from '../../workspace/paths/replace-sync';
import { folderStorage } from '../../workspace/paths/storage';
import type { BacklogSession } from '../session/session';
import { wait, type Backoff } from '../trackers/retry';

const TIMEOUT_MS = 15_000;
const ATTEMPTS = 3;

/** Posts to `backlog.webhook`. A post waits on disk until it is taken, so no outage or kill loses it. */
export class Webhook {
  private readonly oneAtATime = pLimit(1);
  private readonly outbox: string;

  constructor(private readonly session: Pick<BacklogSession, 'host' | 'config' | 'signal' | 'watcher' | 'backoff'>) {
    this.outbox = path.join(folderStorage(session.host.env, session.host.folder), 'backlog-outbox');
  }

  queue(key: string, post: { text: string }): void {
    // Chat services read `text` as markup, in which <!channel> would page everyone.
    const text = post.text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
    mkdirSync(this.outbox, { recursive: true });
    const name = `${Date.now()}-${encodeURIComponent(key)}.json`;
    replaceSync(path.join(this.outbox, name), JSON.stringify({ ...post, text }));
  }

  /** Sends the posts that wait, the oldest first. Only the holder of the lease may call it. */
  send(): Promise<void> {
    return this.oneAtATime(async () => {
      const { config, signal, watcher, backoff } = this.session;
      if (!config.webhook || !existsSync(this.outbox)) return;
      const names = readdirSync(this.outbox).filter((name) => name.endsWith('.json'));
      for (const file of names.sort().map((name) => path.join(this.outbox, name))) {
        try {
          await post(config.webhook, readFileSync(file, 'utf8'), backoff, signal);
          rmSync(file);
        } catch (error) {
          return watcher.say(`The webhook failed: ${messageOf(error)} The post is kept, and sent again later.`);
        }
      }
    });
  }
}

async function post(url: string, body: string, backoff: Backoff, stop: AbortSignal): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      const signal = AbortSignal.any([stop, timeoutSignal(TIMEOUT_MS)]);
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
      await response.body?.cancel();
      if (response.ok) return;
      throw new Error(`it answered with status ${response.status}.`);
    } catch (error) {
      if (attempt === ATTEMPTS) throw error;
      await wait(backoff(attempt - 1), stop);
    }
  }
}
