import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../protocol/errors';
import { replaceSync } from '../../workspace/paths/replace-sync';
import { folderStorage } from '../../workspace/paths/storage';
import type { BacklogSession } from '../session/session';
import { backoff, wait } from '../trackers/retry';

const TIMEOUT_MS = 15_000;
const ATTEMPTS = 3;

/** Posts wait here until the webhook has taken them, so that neither an outage nor a kill loses one. */
const outboxOf = ({ host }: BacklogSession) => path.join(folderStorage(host.env, host.folder), 'backlog-outbox');

export function queuePost(session: BacklogSession, key: string, post: { text: string }): void {
  // Chat services read `text` as markup, in which <!channel> would page everyone.
  const text = post.text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  mkdirSync(outboxOf(session), { recursive: true });
  const name = `${Date.now()}-${encodeURIComponent(key)}.json`;
  replaceSync(path.join(outboxOf(session), name), JSON.stringify({ ...post, text }));
}

/** Sends what waits, the oldest first. Only the holder of the lease may call it. */
export function sendPosts(session: BacklogSession): Promise<void> {
  return session.onePostAtATime(async () => {
    const { config, signal, watcher } = session;
    const outbox = outboxOf(session);
    if (!config.webhook || !existsSync(outbox)) return;
    for (const name of readdirSync(outbox)
      .filter((one) => one.endsWith('.json'))
      .sort()) {
      const file = path.join(outbox, name);
      try {
        await post(config.webhook, readFileSync(file, 'utf8'), signal);
        rmSync(file);
      } catch (error) {
        return watcher.say(`The webhook failed: ${messageOf(error)} The post is kept, and sent again later.`);
      }
    }
  });
}

async function post(url: string, body: string, stop: AbortSignal): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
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
