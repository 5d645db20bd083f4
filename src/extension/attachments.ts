import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { attachmentsFolder } from '../engine/history';
import { Refusal } from '../protocol/errors';
import type { Attachment } from '../protocol/views/sidebar';
import type { Location } from '../workspace/paths/storage';

const LONGEST_STEM = 50;
const IMAGE_SUFFIXES: Record<string, string> = {
  'image/png': '.png',
  'image/jpeg': '.jpg',
  'image/gif': '.gif',
  'image/webp': '.webp',
};

/** The path of each attachment. What is not a file yet becomes one that every agent may read. */
export function saveAttachments(location: Location, attachments: Attachment[]): Promise<string[]> {
  return Promise.all(attachments.map((attachment) => save(location, attachment)));
}

async function save(location: Location, attachment: Attachment): Promise<string> {
  switch (attachment.kind) {
    case 'file': {
      const file = path.resolve(location.folder, attachment.path);
      if (!existsSync(file)) throw new Refusal(`${attachment.path} does not exist any more. Remove the attachment.`);
      return file;
    }
    case 'selection': {
      const { path: source, firstLine, lastLine, text } = attachment;
      const content = `The user selected lines ${firstLine} to ${lastLine} of ${source}:\n\n${text}\n`;
      const lines = lastLine > firstLine ? `${firstLine}-${lastLine}` : firstLine;
      return store(location, `${stemOf(source)}-L${lines}.txt`, content);
    }
    case 'image': {
      const suffix = IMAGE_SUFFIXES[attachment.mediaType];
      if (!suffix) throw new Refusal(`Models cannot read ${attachment.name}. Attach a PNG, JPEG, GIF or WebP image.`);
      return store(location, stemOf(attachment.name) + suffix, Buffer.from(attachment.base64, 'base64'));
    }
  }
}

/** A name's stem, made safe as a file name on every system. */
function stemOf(name: string): string {
  return path
    .parse(name)
    .name.replace(/[^\p{L}\d_-]+/gu, '-')
    .slice(0, LONGEST_STEM);
}

/** Saves an attachment in a folder of its own, so that it keeps a name that the user knows in the log. */
async function store(location: Location, name: string, content: string | Buffer): Promise<string> {
  const folder = path.join(attachmentsFolder(location), randomBytes(4).toString('hex'));
  const file = path.join(folder, name);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(file, content);
  return file;
}
