import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { attachmentsFolder, type Location } from '../engine/run-paths';
import { Refusal } from '../protocol/errors';
import type { Attachment } from '../protocol/sidebar';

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
      return store(location, 'selection', '.txt', content);
    }
    case 'image': {
      const suffix = IMAGE_SUFFIXES[attachment.mediaType];
      if (!suffix) throw new Refusal(`Models cannot read ${attachment.name}. Attach a PNG, JPEG, GIF or WebP image.`);
      return store(location, 'image', suffix, Buffer.from(attachment.base64, 'base64'));
    }
  }
}

async function store(location: Location, stem: string, suffix: string, content: string | Buffer): Promise<string> {
  const folder = attachmentsFolder(location);
  const file = path.join(folder, `${stem}-${randomBytes(4).toString('hex')}${suffix}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(file, content);
  return file;
}
