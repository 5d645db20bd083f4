import type * as acp from '@agentclientprotocol/sdk';
import type { Message } from '../../protocol/conversation';
import { joinSections } from '../../protocol/text';
import { formatReceipt } from '../../protocol/receipt-text';
import { recordOf, type AgentContext } from '../core/context';
import { setAside } from '../core/set-aside';
import { notice } from '../mail/envelope';
import { receiptOf } from '../mail/receipts';
import { confinementOf } from './confinement';
import { teamToolsOf, type Session } from './sessions';
import { TEAM_SERVER } from './team-server';

const LONGEST_SUMMARY = 40_000;
const LONGEST_OWN_REPLY = 2000;
const CUT_OFF =
  'Your last turn was cut off, so you may have read some of this already. What you had begun may have had all, some ' +
  'or none of its effect. Check before you repeat anything.';

/** What the agent has yet to read. A new session first gets its role, and a summary of any earlier work. */
export function promptFor(context: AgentContext, session: Session): acp.ContentBlock[] {
  const { history, profile, outside } = recordOf(context);
  const firstUnread = history.findLastIndex(({ role }) => role !== 'user') + 1;
  const [earlier, unread] = [history.slice(0, firstUnread), history.slice(firstUnread)];
  const isNew = outside?.session !== session.id;
  const images = unread.flatMap((message) => (message.role === 'user' && message.images) || []);
  const takesImages = session.program.about?.agentCapabilities?.promptCapabilities?.image;
  const inSandbox = confinementOf(context) !== 'none' && session.program.launch.known?.sandboxNotice;
  const text = joinSections([
    isNew && profile.system,
    isNew && aboutTools(context),
    isNew && (earlier.length > 0 || outside) && summary(context, earlier),
    inSandbox && notice(inSandbox),
    outside?.isCutOff && notice(CUT_OFF),
    ...unread.map((message) => message.text),
    images.length > 0 && !takesImages && notice('The attached images are left out, as you do not take images.'),
  ]);
  return [
    { type: 'text', text: context.run.secrets.mask(text, context.id) },
    ...(takesImages ? images : []).map(({ mediaType, base64 }) => ({
      type: 'image' as const,
      mimeType: mediaType,
      data: base64,
    })),
  ];
}

function aboutTools(context: AgentContext): string {
  const names = teamToolsOf(context).map(({ name }) => name);
  const sentences = [
    'You work in a team that Swarm runs. For files and commands use your own tools, whatever they are called above.',
    names.length > 0 && `The MCP server ${TEAM_SERVER} has your team tools: ${names.join(', ')}.`,
    names.includes('DelegateTask') &&
      'Delegate only with those. To wait for your team, end your turn: their reports come as your next message.',
  ];
  return notice(joinSections(sentences, ' '));
}

/** The conversation without the calls. If it is long, its start and its end, and a file with all of it. */
function summary({ run, id }: AgentContext, earlier: Message[]): string {
  const pieces = earlier.flatMap(({ role, text }) => {
    if (role === 'user') return text;
    return role === 'assistant' && text
      ? notice(`You replied: ${text.slice(0, LONGEST_OWN_REPLY).toWellFormed()}`)
      : [];
  });
  const kept = new Set<number>();
  let room = LONGEST_SUMMARY;
  for (const index of new Set([0, ...[...pieces.keys()].reverse()])) {
    room -= pieces[index]?.length ?? 0;
    if (index > 0 && room < 0) break;
    kept.add(index);
  }
  const file = kept.size < pieces.length && setAside(run, `earlier-${id}`, pieces.join('\n\n'));
  return joinSections([
    notice('You go on with work whose session could not be reloaded. This is a summary of it.'),
    ...pieces.filter((_, index) => kept.has(index)),
    file && notice(`Part of that is left out. All of it is in ${file}`),
    notice(`What you have done so far:\n${formatReceipt(receiptOf(run, id), run.state)}\nThe summary ends here.`),
  ]);
}
