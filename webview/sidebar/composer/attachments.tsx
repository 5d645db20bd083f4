import type { Attachment } from '../../../src/protocol/views/sidebar';
import { Icon, IconButton } from '../../common/icon';
import { focusOn } from '../focus';
import { attach, update, useStore } from '../store';

const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
/** Providers count an image as base64, in which this is 5 MB. */
const LARGEST_IMAGE_MB = 3.75;

export async function attachImages(files: File[]): Promise<void> {
  for (const file of files) {
    const { name, type: mediaType, size } = file;
    if (!IMAGE_TYPES.includes(mediaType)) {
      update({ refusal: `${name} is not a PNG, JPEG, GIF or WebP image. Type # to attach a file of the folder.` });
    } else if (size > LARGEST_IMAGE_MB * 1_000_000) {
      update({ refusal: `${name} is over ${LARGEST_IMAGE_MB} MB, which is more than models accept.` });
    } else attach({ kind: 'image', name, mediaType, base64: await base64Of(file) });
  }
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ''));
    reader.readAsDataURL(file);
  });
}

function nameOf(attachment: Attachment): string {
  if (attachment.kind === 'image') return attachment.name;
  const name = attachment.path.split(/[/\\]/).at(-1) ?? '';
  if (attachment.kind === 'file') return name;
  const { firstLine, lastLine } = attachment;
  return `${name}:${firstLine}${lastLine > firstLine ? `-${lastLine}` : ''}`;
}

export function Attachments() {
  const attachments = useStore((state) => state.attachments);
  if (attachments.length === 0) return null;
  const remove = (index: number) => {
    update({ attachments: attachments.toSpliced(index, 1) });
    focusOn('composer');
  };
  return (
    <ul className="attachments small" aria-label="Attachments">
      {attachments.map((attachment, index) => (
        <li key={index} title={'path' in attachment ? attachment.path : attachment.name}>
          {attachment.kind === 'image' ? (
            <img alt="" src={`data:${attachment.mediaType};base64,${attachment.base64}`} />
          ) : (
            <Icon name={attachment.kind} />
          )}
          <span className="ellipsis">{nameOf(attachment)}</span>
          <IconButton icon="close" label={`Remove ${nameOf(attachment)}`} onClick={() => remove(index)} />
        </li>
      ))}
    </ul>
  );
}
