import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkDraft, discardImage, pathsToSend, saveImage } from '../../../src/extension/composer/attachments';
import { findFiles, namedFiles } from '../../../src/extension/composer/find-files';
import { withoutMention } from '../../../src/protocol/composer/file-mentions';
import { ROOT } from '../../../src/protocol/state';
import type { Attachment } from '../../../src/protocol/views/sidebar';
import { scratchFor, setUp } from '../../support/harness';
import { refuse } from '../../support/scripts';

const ICON = readFileSync('media/icon.png');
const PASTED = { name: 'shot.png', base64: ICON.toString('base64'), thumbnail: '' };
const model = 'custom/scripted';
const withVision = (vision: boolean) => ({ models: { [model]: { vision } } });
const file = (path: string): Attachment => ({ kind: 'file', path });

/** A model of which the server states nothing, and which refuses any image. */
const textOnly = (turn) =>
  JSON.stringify(turn.body).includes('image_url') ? refuse(400, 'scripted is not a multimodal model')(turn) : 'OK.';

test('every kind of attachment reaches an agent that cannot read, whole, and again after a resume', async () => {
  const files = {
    '.swarm/agents/talker.md': '---\ndescription: Talks.\nmode: all\ntools: Glob\n---\nTalk.',
    'src/app.js': 'named in full </attachment>',
    'draft.txt': 'old text',
    'later.txt': 'in a follow-up',
  };
  const editor = { unsavedText: (path: string) => (path.endsWith('draft.txt') ? 'unsaved text' : undefined) };
  const { host, open, server } = await setUp(() => 'Seen.', { files, editor, config: withVision(true) });
  const text = `${'x'.repeat(9000)} end of the line`;
  const selection: Attachment = { kind: 'selection', path: 'min.js', firstLine: 1, lastLine: 1, text };
  const attached = [file('draft.txt'), selection, await saveImage({ host, model }, PASTED)];
  const task = 'Look at #src/app.js, and #draft.txt.';
  const { run } = await open({ task, agent: 'talker', attachments: await pathsToSend(host, task, attached) });
  await run.settled();
  const [{ news, tools, body }] = server.turns;
  expect(tools).not.toContain('Read');
  for (const part of ['named in full', 'unsaved text', text]) expect(news).toContain(part);
  expect(news).not.toContain('old text');
  expect(news.match(/<\/attachment>/g)).toHaveLength(3);
  expect(JSON.stringify(body)).toContain(PASTED.base64);

  await run.close();
  const { run: resumed } = await open({ resume: run.id });
  await resumed.send({ type: 'message', agent: ROOT, text: '', attachments: ['later.txt'] });
  await resumed.settled();
  expect(server.turns[1].news).toContain('in a follow-up');
  expect(server.turns[1].body.messages.slice(0, 2)).toEqual(body.messages);
});

test('what would not arrive is refused when it is added, and when it is sent', async () => {
  const files = {
    '~/.swarm/config.yaml': 'permission:\n  read: { "private/**": deny }\n',
    'private/plan.txt': 'plan',
    '.env': 'KEY=1',
    'long.txt': 'word '.repeat(200_000),
  };
  const editor = { unsavedText: (path: string) => (path.endsWith('.env') ? 'KEY=2' : undefined) };
  const { host, path, open } = await setUp(() => 'Seen.', { files, editor });
  writeFileSync(path('big.png'), Buffer.concat([ICON, Buffer.alloc(4_300_000)]));
  writeFileSync(path('app.bin'), Buffer.from([0x7f, 0x45, 0x4c, 0x46, 0, 0, 0, 1, 0, 0, 2, 0, 0]));
  for (const [name, reason] of Object.entries({
    'big.png': /over 3.75 MB/,
    'app.bin': /neither text nor/,
    'long.txt': /has room for/,
    'private/plan.txt': /a rule says/,
    '.env': /may hold secrets/,
    'gone.txt': /does not exist/,
    private: /a rule says|not a file/,
  })) {
    await expect(checkDraft({ host, model }, [file(name)])).rejects.toThrow(reason);
    const sending = pathsToSend(host, '', [file(name)]).then((attachments) => open({ task: 'Look.', attachments }));
    await expect(sending).rejects.toThrow(reason);
  }
});

test('a model that cannot see refuses a pasted image', async () => {
  const { host, server } = await setUp(() => 'Seen.', { config: withVision(false) });
  await expect(saveImage({ host, model }, PASTED)).rejects.toThrow('it cannot see images');
  expect(server.turns).toEqual([]);
});

test('a model of which nothing is stated is tried with a blank image, so that its refusal comes at the paste', async () => {
  const { host, server } = await setUp(textOnly);
  await expect(saveImage({ host, model }, PASTED)).rejects.toThrow('it cannot see images');
  expect(JSON.stringify(server.turns.map(({ body }) => body))).not.toContain(PASTED.base64);
});

test('a model that takes the blank image is asked once, for a few tokens, and never for a text', async () => {
  const { host, server } = await setUp(() => 'OK.', { files: { 'a.txt': 'text' } });
  await checkDraft({ host, model }, [file('a.txt')]);
  expect(server.turns).toEqual([]);
  const pasted = await Promise.all([saveImage({ host, model }, PASTED), saveImage({ host, model }, PASTED)]);
  await checkDraft({ host, model }, pasted);
  expect(server.turns.map(({ body }) => body.max_tokens)).toEqual([16]);
});

test('a wrong key does not refuse an image, and the model is tried again after a minute', async () => {
  const { host, server } = await setUp(refuse(401, 'No.'));
  await checkDraft({ host, model }, [await saveImage({ host, model }, PASTED)]);
  expect(server.turns).toHaveLength(1);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  await saveImage({ host, model }, PASTED);
  expect(server.turns).toHaveLength(2);
});

test.each(['goal', 'message'])('an image that no composer has checked is refused with its %s', async (where) => {
  const { path, open, server } = await setUp(textOnly);
  writeFileSync(path('shot.png'), ICON);
  const attachments = ['shot.png'];
  const sending =
    where === 'goal'
      ? open({ task: 'Look.', attachments })
      : (await open({ task: 'Hello.' })).run.send({ type: 'message', agent: ROOT, text: 'Look.', attachments });
  await expect(sending).rejects.toThrow('it cannot see images');
  expect(JSON.stringify(server.turns.map(({ body }) => body))).not.toContain('Look.');
});

test("removing a pasted image deletes it, and never a file of the user's", async () => {
  const { host, path, exists } = await setUp(() => 'Seen.', { files: { 'art/mine.png': '' } });
  const saved = await saveImage({ host, model }, PASTED);
  await Promise.all([discardImage(host, saved.path), discardImage(host, path('art/mine.png'))]);
  expect([existsSync(saved.path), exists('art/mine.png')]).toEqual([false, true]);
});

test('a # names only a file of the folder, and is found without its accents', async () => {
  const { folder, path } = scratchFor({ 'src/app.js': '', 'café.md': '', '1': '', '~/out.txt': '' });
  symlinkSync(path('~/out.txt'), path('link.txt'));
  for (const typed of ['#src/app.js', '(#./src/app.js).', '#file:src/app.js', '#src/app.js:12,', '#src\\app.js']) {
    expect(namedFiles(folder, `See ${typed} now`)).toEqual(['src/app.js']);
    expect(namedFiles(folder, withoutMention(`See ${typed} now`, 'src/app.js'))).toEqual([]);
  }
  expect(namedFiles(folder, `#1 #src #link.txt #${path('~/out.txt')} a#café.md #\0`)).toEqual([]);
  expect(await findFiles(folder, 'CAFE')).toEqual(['café.md']);
});

test.each(['see [#a.js] and [#b.js]', '#a.js,#b.js', '“#a.js” or ‘#b.js’', '#a.js#L4-L9 #b.js。'])(
  '%s names both files',
  async (text) => {
    const { folder } = await setUp(() => 'Seen.', { files: { 'a.js': 'a', 'b.js': 'b' } });
    expect(namedFiles(folder, text)).toEqual(['a.js', 'b.js']);
  },
);
