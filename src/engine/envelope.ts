import type { Mail } from '../protocol/events';
import { agentOf, type RunState } from '../protocol/state';
import { formatReceipt } from './receipts';

/** One piece of mail as its reader's model sees it. */
export function envelope(state: RunState, reader: string, mail: Mail, brief = false): string {
  if (mail.from === 'user') {
    return agentOf(state, reader).parent ? `<message from="user">\n${mail.text}\n</message>` : mail.text;
  }
  if (mail.from === 'swarm') return `<notice>${escapeTags(mail.text)}</notice>`;
  const sender = agentOf(state, mail.from);
  const from =
    sender.id === agentOf(state, reader).parent
      ? 'from="parent"'
      : `from=${JSON.stringify(escapeTags(sender.name))} id="${sender.id}"`;
  const status = mail.status ? ` status="${mail.status}"` : '';
  const receipt = mail.receipt ? `\n<receipt>${escapeTags(formatReceipt(mail.receipt, state, brief))}</receipt>` : '';
  return `<${mail.kind} ${from}${status}>\n${escapeTags(mail.text)}${receipt}\n</${mail.kind}>`;
}

/** No agent can close its own envelope, and so pose as the user or forge a receipt. */
export function escapeTags(text: string): string {
  return text.replace(/<(?=\/?(?:task|message|result|notice|receipt)[\s>])/gi, '&lt;');
}
