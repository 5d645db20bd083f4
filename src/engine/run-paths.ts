import { randomBytes } from 'node:crypto';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { realPath } from '../workspace/paths';
import { folderStorage } from '../workspace/storage';
import type { Host } from './host';

export type RunPaths = ReturnType<typeof runPaths>;
export type Location = Pick<Host, 'folder' | 'env'>;

/** Sorts by start time. */
export function newRunId(): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:.Z]/g, '')
    .replace('T', '-');
  return `${time}-${randomBytes(2).toString('hex')}`;
}

export function runsFolder({ env, folder }: Location): string {
  return path.join(folderStorage(env, folder), 'runs');
}

/** Where a host saves pasted images and selections. Every agent may read there. */
export function attachmentsFolder({ env, folder }: Location): string {
  return path.join(folderStorage(env, folder), 'attachments');
}

export function runPaths(location: Location, id: string) {
  const root = path.join(runsFolder(location), id);
  return {
    id,
    root,
    storage: folderStorage(location.env, location.folder),
    attachments: attachmentsFolder(location),
    journal: path.join(root, 'journal.jsonl'),
    lock: path.join(root, 'lock'),
    /** Command logs, and whatever else was too long for a message. */
    output: path.join(root, 'output'),
    contents: path.join(root, 'contents'),
    processes: path.join(root, 'processes'),
    // Kept short and outside the home folder, because programs put sockets in it.
    temp: realPath(location.env.TMPDIR ?? tmpdir(), `swarm-${id}`),
  };
}
