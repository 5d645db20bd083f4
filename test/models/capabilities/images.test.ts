import { expect, test } from 'vitest';
import { Gateway } from '../../../src/models/gateway';
import { ModelError } from '../../../src/models/errors';
import { ModelSettings } from '../../../src/models/settings';
import { strictServer } from '../strict/server';
import { called, connect, json, result, says, user } from '../wire';

/** As much of a PNG as gives its size. */
function png(width: number, height = 100, padding = 0) {
  const bytes = Buffer.alloc(33 + padding);
  bytes.write('89504e470d0a1a0a0000000d49484452', 'hex');
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return { mediaType: 'image/png', base64: bytes.toString('base64') };
}

const history = (images: object[], more = {}) => [
  user('Go.'),
  ...images.flatMap((image, n) => [called(`c${n}`), result(`c${n}`, { images: [image], ...more })]),
];
const sentOf = (body: object, images: { base64: string }[]) =>
  images.flatMap(({ base64 }, index) => (JSON.stringify(body).includes(`${base64}"`) ? index : []));
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);
const CORRUPT = { mediaType: 'image/png', base64: 'Y29ycnVwdA==' };
const CLAUDE = 'anthropic/claude-sonnet-4-6';

test.each([
  ['a full-page screenshot', [png(1000), png(1000, 9000)], [0]],
  ['20 large screenshots', range(0, 20).map((n) => png(2880 + n)), range(0, 20)],
  ['a 21st', range(0, 21).map((n) => png(2880 + n)), range(10, 21)],
  ['a 22nd, without a change to the rest', range(0, 22).map((n) => png(2880 + n)), range(10, 22)],
  ['30 small ones', range(0, 30).map((n) => png(800 + n)), range(0, 30)],
  ['a 101st', range(0, 101).map((n) => png(800 + n)), range(50, 101)],
  ['a wrong media type', [{ ...png(10), mediaType: 'image/jpeg' }], [0]],
])('Claude is sent what it takes of %s', async (_, images, kept) => {
  const { ask, refusals, accepted } = await strictServer(CLAUDE);
  const { omissions } = await ask({ messages: history(images) });
  expect([refusals, sentOf(accepted[0], images)]).toEqual([[], kept]);
  expect(omissions).toHaveLength(kept.length < images.length ? 1 : 0);
  expect(JSON.stringify(accepted[0]).split('An image is left out')).toHaveLength(images.length - kept.length + 1);
});

test("a failed call's screenshot reaches Claude, with word that it failed", async () => {
  const { ask, refusals, accepted } = await strictServer(CLAUDE);
  await ask({ messages: history([png(10)], { isError: true }) });
  expect(refusals).toEqual([]);
  expect(accepted[0].messages[2].content[0].content).toMatchObject([
    { text: 'The call failed.' },
    {},
    { type: 'image' },
  ]);
});

const three = [png(10), png(5000, 100, 900_000), png(30)];

test.each([
  [
    400,
    'You uploaded an unsupported image. Please make sure your image is valid.',
    [png(10), CORRUPT, png(30)],
    [0, 2],
  ],
  [400, 'This model does not support image/gif.', [CORRUPT, png(10)], [1]],
  [400, 'The image is not supported.', [CORRUPT, png(10)], [1]],
  [500, 'Failed to load image or audio file', [png(10), CORRUPT], [0]],
  [400, 'image dimensions exceed max allowed size: 4000 pixels', three, [0, 2]],
  [400, 'At most 1 image(s) may be provided in one request.', three, [2]],
  [400, 'Image is too large', three.slice(0, 2), [0]],
  [413, 'Payload too large', three, [2]],
])('after %i "%s" the rest go on, and the model still sees', async (status, message, images, kept) => {
  const { ask, requests } = await connect('custom/m', [json(status, { error: { message } }), says('Hi')]);
  const messages = history(images);
  expect((await ask({ messages })).omissions).toEqual([expect.stringMatching(/An image is left out/)]);
  await ask({ messages });
  const fresh = [png(77)];
  await ask({ messages: history(fresh) });
  expect(requests.slice(1, 3).map(({ body }) => sentOf(body, images))).toEqual([kept, kept]);
  expect(sentOf(requests[3].body, fresh)).toEqual([0]);
});

test('a refusal that goes on without the images is reported', async () => {
  const { ask } = await connect('custom/m', [json(400, { error: { message: 'Bad image' } })]);
  await expect(ask({ messages: history(three) })).rejects.toThrow('Bad image');
});

test("a host's own model gets reduced schemas, gets past a refused image, and has a repeated call count once", async () => {
  const seen = [];
  const call = { id: 'a', name: 'T', arguments: '{}' };
  const editor = {
    async complete(request) {
      seen.push(request);
      if (request.messages.some(({ images }) => images?.length))
        throw new ModelError('transient', 'Could not process image');
      return { message: { role: 'assistant' as const, text: 'Hi', calls: [call, call] }, truncated: false };
    },
  };
  const gateway = new Gateway({ settings: () => ModelSettings.parse({}), env: {}, providers: { editor } });
  const tools = [{ name: 'T', description: 'T.', parameters: { properties: { a: { const: 'x' } } } }];
  const nothing = () => undefined;
  const options = { onText: nothing, onRestart: nothing, onDelay: nothing, admit: nothing, onAttemptEnd: nothing };
  const { message } = await gateway.call(
    { model: 'editor/copilot/gemini-3-pro', system: '', tools, messages: history([CORRUPT]) },
    { ...options, signal: new AbortController().signal, urgent: false },
  );
  expect([seen.length, message.calls]).toEqual([2, [call]]);
  expect(seen[1].tools[0].parameters).toEqual({ type: 'object', properties: { a: { type: 'string', enum: ['x'] } } });
});
