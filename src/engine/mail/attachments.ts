import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { decidingRule, pathAccess } from '../../permissions/denied-paths';
import { timeoutSignal, untilAborted } from '../../protocol/abort';
import { Refusal } from '../../protocol/errors';
import type { Attached } from '../../protocol/events';
import { formatRule } from '../../protocol/rules';
import { formatTokens } from '../../protocol/usage';
import { isSecretFile } from '../../secrets/secret-files';
import { projectEncoding } from '../../workspace/files/declared-encoding';
import { decodeText } from '../../workspace/files/file-text';
import { imageTypeOf, LARGEST_IMAGE } from '../../workspace/files/image-type';
import { isInside, realPath, syncStatOf } from '../../workspace/paths/paths';
import type { Host } from '../core/host';
import { messageTokens } from '../core/token-estimate';
import { attachmentsFolder } from '../journal/run-paths';

/** The window that is assumed for a model whose own is not known. */
const USUAL_WINDOW = 128_000;
/** The rest of the window is for the prompt, the tools and the work. */
const SHARE_OF_WINDOW = 1 / 2;
const LOOKUP_WAIT_MS = 3000;
const IN_PARTS = 'Attach a selection, or name the file in your message for the agent to read in parts.';

/** A file to attach. With `content`, that is sent in place of what the disk has. */
export interface FileToAttach {
  path: string;
  content?: Buffer;
}

/** Reads attachments into the mail itself, so that no tool, rule or later change keeps them from the model. */
export function readAttachments(host: Host, given: (string | Attached)[] = []): Promise<Attached[]> {
  return Promise.all(given.map(async (one) => (typeof one === 'string' ? readAttachment(host, { path: one }) : one)));
}

/** Throws the `Refusal` that sending these files would. Without a model, checks what holds for every model. */
export async function checkAttachments(host: Host, model: string | undefined, files: FileToAttach[]): Promise<void> {
  const attached = await Promise.all(files.map((file) => readAttachment(host, file)));
  if (!model) return;
  // A slow lookup goes on, so that sending has its answer.
  const lookup = host.models.learn(model, new AbortController().signal);
  await untilAborted(lookup, timeoutSignal(LOOKUP_WAIT_MS)).catch(() => undefined);
  await checkModelTakes(host, model, attached);
}

/** Throws a `Refusal` if the model would not be sent all of the attachments, or would have no room left. */
export async function checkModelTakes({ models }: Host, model: string, attached: Attached[]): Promise<void> {
  if (attached.some(({ image }) => image)) await models.learnVision(model);
  for (const { path: file, image } of attached) {
    const reason = image && models.whyImageIsOmitted(model, image);
    if (reason) throw new Refusal(`${path.basename(file)} cannot be sent to ${model}: ${reason}.`);
  }
  const most = (models.facts(model).contextWindow ?? USUAL_WINDOW) * SHARE_OF_WINDOW;
  const tokens = attached.reduce(
    (sum, { text = '', image }) => sum + messageTokens({ role: 'user', text, images: image && [image] }),
    0,
  );
  if (tokens <= most) return;
  const names = attached.map(({ path: file }) => path.basename(file)).join(', ');
  throw new Refusal(
    `${names} would take about ${formatTokens(tokens)} tokens, and ${model} has room for ${formatTokens(most)}. ${IN_PARTS}`,
  );
}

async function readAttachment(host: Host, { path: given, content }: FileToAttach): Promise<Attached> {
  const file = path.resolve(host.folder, given);
  const name = path.basename(file);
  checkMayAttach(host, file);
  const stat = content ? undefined : syncStatOf(file);
  if (!content && !stat?.isFile()) {
    throw new Refusal(`${name} ${stat ? 'is not a file' : 'does not exist any more'}. Remove the attachment.`);
  }
  if ((content?.length ?? Number(stat?.size)) > LARGEST_IMAGE) {
    throw new Refusal(`${name} is over ${LARGEST_IMAGE / 1e6} MB, which is more than models accept.`);
  }
  const bytes = content ?? (await readFile(file));
  const mediaType = imageTypeOf(bytes);
  if (mediaType) return { path: file, image: { mediaType, base64: bytes.toString('base64') } };
  const isOwn = content !== undefined || isInside(attachmentsFolder(host), file);
  const decoded = await decodeText(bytes, async () => {
    if (isOwn) return undefined;
    const inEditor = await host.editor?.encodingOf?.(file);
    return projectEncoding(file) ?? (inEditor ? { name: inEditor, source: 'the editor' } : undefined);
  });
  if (decoded.kind === 'binary') throw new Refusal(`${name} is neither text nor a PNG, JPEG, GIF or WebP image.`);
  return { path: file, text: decoded.text };
}

/** A name that is typed or pasted into a message must not get round what guards a `Read`. */
function checkMayAttach(host: Host, file: string): void {
  const saved = attachmentsFolder(host);
  if (isInside(saved, file)) return;
  const name = path.basename(file);
  const [folder, real] = [realPath(host.folder, '.'), realPath(host.folder, file)];
  const { userRules, projectRules, outerRules } = host.project();
  const places = { workspace: folder, mainFolder: folder, inside: [saved] };
  for (const rules of [userRules, projectRules, ...outerRules]) {
    const rule = decidingRule(rules, pathAccess('read', real), places);
    if (rule?.action === 'deny') throw new Refusal(`${name} cannot be attached: a rule says ${formatRule(rule)}.`);
  }
  if (isSecretFile(file) || isSecretFile(real)) {
    throw new Refusal(`${name} may hold secrets. Name it in your message without #, and the agent asks to read it.`);
  }
}
