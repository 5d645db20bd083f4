import { messageOf } from '../../../src/protocol/errors';
import type { Attachment, Recipient } from '../../../src/protocol/views/sidebar';
import { focusSoon } from '../focus';
import { listen, request } from '../host';
import { changeAttachments, draftOf, getState, update } from '../store';

const THUMBNAIL_SIDE = 32;
/** Providers count an image as base64, in which this is 5 MB. */
const LARGEST_IMAGE_MB = 3.75;

/** A draft's attachments are added in turn, since each is checked together with those before it. Says whether all were taken. */
const adding = new Map<string, Promise<boolean>>();

listen((news) => {
  if (news.type === 'attach') {
    attach(news.attachment);
    focusSoon('composer');
  } else if (news.type === 'attachmentsSent') {
    const isUnsent = (attachment: Attachment) => !news.attachments.some((sent) => isSame(sent, attachment));
    changeAttachments(news.draftIn, (attachments) => attachments.filter(isUnsent));
  }
});

/** Who the draft is for. Undefined on the page that starts a run. */
export function recipient(): Recipient | undefined {
  const { run, selected } = getState();
  return run ? { run: run.summary.id, folder: run.summary.folder, model: run.agents.get(selected)?.model } : undefined;
}

/** Waits for what is being added to the draft. False if any of it is refused. */
export const allAttached = () => adding.get(getState().draftIn) ?? Promise.resolve(true);

export function attach(attachment: Attachment): void {
  add(() => Promise.resolve([attachment]));
}

/** Attaches the files that this part of the draft names in full. */
export function attachNamed(text: string): void {
  add(async (to) => (await request('namedFiles', { to, text })).map((path) => ({ kind: 'file', path })));
}

export function attachImages(files: File[]): void {
  for (const file of files) {
    add(async (to) => {
      const thumbnail = await thumbnailOf(file);
      if (file.size > LARGEST_IMAGE_MB * 1_000_000) {
        throw new Error(`${file.name} is over ${LARGEST_IMAGE_MB} MB, which is more than models accept.`);
      }
      return [await request('saveImage', { to, image: { name: file.name, base64: await base64Of(file), thumbnail } })];
    });
  }
}

/** Puts attachments in the draft if they can reach the model, and otherwise says why not. */
function add(prepare: (to: Recipient | undefined) => Promise<Attachment[]>): void {
  const [to, { draftIn }] = [recipient(), getState()];
  const added = allAttached()
    .then(async (allTaken) => {
      for (const attachment of await prepare(to)) {
        const withIt = (others: Attachment[]) =>
          others.some((other) => isSame(other, attachment)) ? others : [...others, attachment];
        await request('checkAttachments', { to, attachments: withIt(draftOf(draftIn).attachments) });
        changeAttachments(draftIn, withIt);
      }
      return allTaken;
    })
    .catch((error) => (update({ refusal: messageOf(error) }), false))
    .finally(() => {
      if (adding.get(draftIn) === added) adding.delete(draftIn);
      update({ attachingIn: [...adding.keys()] });
    });
  adding.set(draftIn, added);
  update({ attachingIn: [...adding.keys()] });
}

function isSame(one: Attachment, other: Attachment): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

async function thumbnailOf(file: File): Promise<string> {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image. Type # to attach a file of the folder.`);
  });
  const canvas = Object.assign(document.createElement('canvas'), { width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE });
  canvas.getContext('2d')?.drawImage(picture, 0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
  picture.close();
  return canvas.toDataURL();
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ''));
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}
