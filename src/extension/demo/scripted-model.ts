import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Provider } from '../../models/provider';
import type { Message } from '../../protocol/conversation';
import { ROLES, type Step } from './story';

const THINKING_MS = 500;
const WORD_MS = 30;
const ONLY_A_SCRIPT =
  'This demo is a script and cannot act on messages. Start a run of your own to steer a real model.';

/** Plays the story at a pace that can be followed. */
export const scriptedModel: Provider = {
  async complete({ messages }, { signal, onText }) {
    const step = nextStep(messages);
    await sleep(THINKING_MS, undefined, { signal });
    for (const word of step.text.split(/(?<=\s)/)) {
      onText(word);
      await sleep(WORD_MS, undefined, { signal });
    }
    const calls = (step.calls ?? []).map(([name, given]) => ({
      id: randomUUID(),
      name,
      arguments: JSON.stringify(given),
    }));
    return { message: { role: 'assistant', text: step.text, calls }, truncated: false };
  },
};

/** The place in the story follows from the conversation, since a user's stop or message adds turns to it. */
function nextStep(messages: readonly Message[]): Step {
  const replies = messages.filter((message) => message.role === 'assistant');
  const seen = messages.flatMap(({ role, text }) => (role === 'assistant' ? [] : text)).join('\n');
  // A child is also told the goal, which is the first role's task.
  const role = Object.values(ROLES).findLast(({ task }) => messages[0]?.text.includes(task));
  const step = role?.steps(seen)[replies.filter(({ calls }) => calls.length > 0).length];
  const awaited = step?.after?.filter((name) => !seen.includes(`<result from="${name}"`)) ?? [];
  const next = awaited.length > 0 ? { text: `Waiting for ${awaited.join(' and ')}.` } : step;
  return next && !replies.some(({ text }) => text === next.text) ? next : { text: ONLY_A_SCRIPT };
}
