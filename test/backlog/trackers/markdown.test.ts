import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Board } from '../../../src/backlog/tickets/board';
import { nextStep } from '../../../src/backlog/tickets/next-step';
import { MarkdownTracker } from '../../../src/backlog/trackers/markdown';
import { scratchFor } from '../../support/harness';

function backlog(files: Record<string, string | Uint8Array>) {
  const scratch = scratchFor(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`.swarm/backlog/${name}`, text])),
  );
  return {
    tracker: new MarkdownTracker(scratch.folder),
    read: (name: string) => scratch.read(`.swarm/backlog/${name}`),
  };
}

const BY_HAND = `---
# Mine
title:   "Rooms"   # the list
state: todo # for now
labels:
  - bug  # seen twice
  - role: qa
owner: ada
blocked_by: [ 007 ]
---
Body.`;

test.each([
  ['LF', (text: string) => text],
  ['CRLF and a BOM', (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['CR', (text: string) => text.replaceAll('\n', '\r')],
])('edits change only their own characters, with %s', async (_, save) => {
  const { tracker, read } = backlog({ 'A.md': save(BY_HAND) });
  expect(await tracker.get('a')).toMatchObject({
    id: 'A',
    title: 'Rooms',
    labels: ['bug', 'role:qa'],
    blockedBy: ['007'],
    body: 'Body.',
  });
  await tracker.setState('A', 'doing');
  await tracker.addLabel('A', 'swarm:stale');
  await tracker.removeLabel('A', 'ROLE:QA');
  await tracker.addBlocker('A', 'T-2');
  const edited = save(BY_HAND.replace('todo', 'doing').replace('role: qa', 'swarm:stale').replace('007', '007, T-2'));
  expect(read('A.md')).toBe(edited);
  await tracker.comment('A', 'Two\nlines');
  expect(read('A.md').startsWith(edited)).toBe(true);
  expect(read('A.md')).toContain(save('Two\nlines').replace('\uFEFF', ''));
});

test.each([
  'title: A',
  'title: A\nstate:\nlabels:\nblocked_by:',
  'Title: A\nState: To Do\nLabels: [] # none\nBlocked-By: none',
  'title: A\nstate: # later\nlabels: ~\nblocked_by: ""',
  '  title: A\n  state: "todo"',
  'title: >\n  A\nstate: >\n  todo\nlabels: []',
])('a sparse header can be read and filled in: %j', async (header) => {
  const { tracker } = backlog({ 'A.md': `\n---\n${header}\n---` });
  expect(await tracker.get('A')).toMatchObject({ title: 'A', state: 'todo', labels: [], blockedBy: [] });
  await tracker.setState('A', 'done');
  await tracker.addLabel('A', 'role:qa');
  await tracker.addBlocker('A', '12');
  await tracker.comment('A', 'Hello');
  expect(await tracker.get('A')).toMatchObject({
    state: 'done',
    labels: ['role:qa'],
    blockedBy: ['12'],
    comments: [{ body: 'Hello' }],
  });
});

test('a file that cannot be read is named with its cause, is left alone and hides no other', async () => {
  const files = {
    'colon.md': '---\nstate: todo\ntitle: Fix: this\n---\n',
    'plain.md': '# No header\n',
    'state.md': '---\ntitle: A\nstate: started\n---\n',
    'utf16.md': Buffer.from('\uFEFF---\ntitle: A\n---\n', 'utf16le'),
  };
  const { tracker, read } = backlog({
    ...files,
    'README.md': 'About',
    'ok.md': '---\ntitle: A\nlabels: bug, role:qa\n---\n',
  });
  expect(await tracker.list()).toMatchObject({
    tickets: [{ id: 'ok', labels: ['bug', 'role:qa'] }],
    problems: [
      /^colon.md: line 3: .*in quotes/,
      /^plain.md: .*header/,
      /^state.md: .*"started"/,
      /^utf16.md: .*UTF-8/,
    ].map((cause) => expect.stringMatching(cause)),
  });
  await expect(tracker.comment('colon', 'Hello')).rejects.toThrow('line 3');
  expect(read('colon.md')).toBe(files['colon.md']);
});

test('new IDs follow the ones in use', async () => {
  const { tracker } = backlog({ 'APP-007.md': '', 'notes.md': '', 'archive/APP-009.md': '' });
  expect(await tracker.create({ title: 'A', body: '', labels: [] })).toBe('APP-010');
});

test("a deleted ticket's ID goes to no other", async () => {
  const { tracker } = backlog({ 'T-4.md': '---\ntitle: By hand\n---\n' });
  const create = () => tracker.create({ title: 'A', body: '', labels: [] });
  await tracker.setState('T-4', 'doing');
  rmSync((await tracker.get('T-4')).link);
  expect(await create()).toBe('T-5');
  rmSync((await tracker.get('T-5')).link);
  expect(await create()).toBe('T-6');
  expect(await tracker.notes()).toEqual([]);
});

test('a blocker is dropped when it was archived unfinished, and unknown when it was deleted', async () => {
  const file = (header: string) => `---\ntitle: A\n${header}\n---\n`;
  const { tracker } = backlog({
    'A.md': file('blocked_by: [done, open, back, gone]'),
    'back.md': file(''),
    'archive/back.md': file(''),
    'archive/done.md': file('state: done'),
    'archive/open.md': file('state: doing'),
  });
  const board = new Board(await tracker.list());
  expect(board.get('A')).toMatchObject({ closedBlockers: ['done', 'open'], droppedBlockers: ['open'] });
  expect(board.unknownBlockersOf(board.get('A'))).toEqual(['gone']);
});

test.each([
  ['untouched', (text: string) => text],
  ['with spaces at the ends of lines', (text: string) => text.replaceAll('\n', '  \n')],
  ['with a remark above a marker', (text: string) => text.replace(/(<!-- end.*)\n\n(Sorting.*)/, '$2\n$1')],
])('a ticket as the first release stored it is taken up where it was, %s', async (_, edit) => {
  const { tracker } = backlog({ 'T-1.md': edit(readFileSync(new URL('stored/T-1.md', import.meta.url), 'utf8')) });
  const board = new Board(await tracker.list());
  expect(board.get('T-1').comments.map(({ author }) => author)).toEqual([
    'swarm',
    'swarm',
    'a person',
    'swarm',
    'swarm',
  ]);
  expect(nextStep(board, board.get('T-1'))).toEqual({ kind: 'stage', role: 'fix' });
});

test.each(['#12', '\n  - #12'])('the blocker %j is not lost as a comment', async (value) => {
  const { tracker } = backlog({ 'A.md': `---\ntitle: A\nblocked_by: ${value}\nstate: todo\n---\n` });
  await expect(tracker.get('A')).rejects.toThrow('# starts a comment');
});

test('a NUL in what an agent wrote leaves the ticket readable', async () => {
  const { tracker } = backlog({});
  const id = await tracker.create({ title: 'A', body: 'a\0b', labels: [] });
  await tracker.comment(id, 'c\0d');
  expect(await tracker.get(id)).toMatchObject({ body: 'a␀b', comments: [{ body: 'c␀d' }] });
});
