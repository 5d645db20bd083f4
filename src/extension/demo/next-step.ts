import { once } from 'node:events';
import { connect } from 'node:net';
import type { Message } from '../../protocol/conversation';
import { addressIn, ROLES, type Step } from './story';

const ONLY_A_SCRIPT =
  'This demo is a script and cannot act on messages. Start a run of your own to steer a real model.';

/** The place in the story follows from the conversation, since a user's stop or message adds turns to it. */
export async function nextStep(messages: readonly Message[]): Promise<Step> {
  const replies = messages.filter((message) => message.role === 'assistant');
  const seen = textRead(messages);
  const address = addressIn(seen);
  const url = address && (await isListening(address)) ? address : undefined;
  // A child is also told the goal, which is the first role's task.
  const role = Object.values(ROLES).findLast(({ task }) => messages[0]?.text.includes(task));
  const steps = role?.steps({ seen, url, turns: replies.length }) ?? [];
  const step = isAnyUndone(seen) ? giveUp('some of the work has been undone') : firstUntaken(steps, messages, seen);

  const news = textRead(messages.slice(messages.findLastIndex((message) => message.role === 'assistant')));
  const isOnlyAnswer = !step.calls && !news.includes('<result ') && replies.some(({ text }) => text === step.text);
  const text = isOnlyAnswer ? ONLY_A_SCRIPT : step.text;
  if (!step.givesUp || role === ROLES.coordinator) return { ...step, text };
  // An agent that gives up must not end as done, or its parent would build on its work.
  return { text, calls: [['SendMessage', { to: 'parent', message: step.text, blocked: true }]] };
}

/** The step to take now: the story's next, a wait for children, or giving up because something before it did not work. */
function firstUntaken(steps: Step[], messages: readonly Message[], seen: string): Step {
  for (const step of steps) {
    const after = (step.after ?? []).map((name) => ({ name, endings: endingsOf(name, seen) }));
    const awaited = after.filter(({ endings }) => endings.length === 0).map(({ name }) => name);
    if (awaited.length > 0) return { text: `Waiting for ${awaited.join(' and ')}.` };
    const short = after.filter(({ endings }) => !endings.includes('done')).map(({ name }) => name);
    if (short.length > 0) return giveUp(`${short.join(' and ')} did not finish`);

    const reply = messages.findLast((message) => message.role === 'assistant' && message.text === step.text);
    if (reply?.role !== 'assistant' || !step.calls) return step;
    const failed = reply.calls.find(({ id }) => {
      const result = messages.find((message) => message.role === 'tool' && message.callId === id);
      return result?.role === 'tool' && result.isError && !step.expectedFailure?.test(result.text);
    });
    if (failed) return giveUp(`my ${failed.name} call did not go through`);
    if (step.repeats) return step;
  }
  return { text: ONLY_A_SCRIPT };
}

function giveUp(reason: string): Step {
  return { text: `My task is **not finished**: ${reason}, and this script knows no other way.`, givesUp: true };
}

/** Whether the agent was told of more undos and restores than of their reversals. */
function isAnyUndone(seen: string): boolean {
  const notices = (start: string) => seen.split(`<notice>The user ${start}`).length - 1;
  return notices('undid') > notices('put back') || notices('put all files back') > notices('brought back');
}

function endingsOf(child: string, seen: string): (string | undefined)[] {
  const results = [...seen.matchAll(/<result from="([^"]+)" id="\w+" status="(\w+)"/g)];
  return results.filter(([, name]) => name === child).map(([, , status]) => status);
}

function textRead(messages: readonly Message[]): string {
  return messages.flatMap(({ role, text }) => (role === 'assistant' ? [] : text)).join('\n');
}

async function isListening(address: string): Promise<boolean> {
  const { hostname, port } = new URL(address);
  const socket = connect(Number(port), hostname);
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
