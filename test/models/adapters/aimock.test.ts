import { LLMock } from '@copilotkit/aimock';
import { describe, expect, onTestFinished, test } from 'vitest';
import { gatewayTo, result, user } from '../wire';

describe.each(['openai/gpt-5', 'azure/gpt-5', 'anthropic/claude-sonnet-4-6', 'custom/m'])(
  '%s against aimock',
  (model) => {
    async function start() {
      const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });
      await mock.start();
      onTestFinished(() => mock.stop());
      return { mock, ...gatewayTo(`${mock.url}/v1`, model) };
    }

    test('streams reasoning, text and two calls, and takes their results back', async () => {
      const { mock, ask, told } = await start();
      const toolCalls = ['a', 'b'].map((name) => ({ name: 'Read', arguments: JSON.stringify({ file_path: name }) }));
      mock.on({ hasToolResult: true }, { content: 'Both are read.' });
      mock.onMessage('Go.', { reasoning: 'Two files.', content: 'Reading both.', toolCalls });
      const { message } = await ask();
      expect(message).toMatchObject({ text: 'Reading both.', calls: toolCalls });
      expect(told.text).toBe('Reading both.');

      const ids = message.calls.map(({ id }) => id);
      const answer = await ask({ messages: [user('Go.'), message, ...ids.map((id) => result(id))] });
      expect(answer.message.text).toBe('Both are read.');
      expect(mock.getLastRequest().body.messages.flatMap((one) => one.tool_call_id ?? [])).toEqual(ids);
    });

    test('gets past a rate limit and a stream that is cut off', async () => {
      const { mock, ask, told } = await start();
      mock.nextRequestError(429);
      mock.on(
        { sequenceIndex: 0 },
        { content: 'This reply will never be finished.' },
        { truncateAfterChunks: 6, latency: 5 },
      );
      mock.onMessage('Go.', { content: 'Whole.' });
      expect([(await ask()).message.text, told.text]).toEqual(['Whole.', 'Whole.']);
      expect(told.delays.map(({ reason }) => reason)).toEqual(['rate limited', 'no answer']);
    });

    test('reports a wrong key', async () => {
      const { mock, ask } = await start();
      mock.nextRequestError(401, { message: 'Wrong key' });
      await expect(ask()).rejects.toMatchObject({ kind: 'auth' });
    });
  },
);
