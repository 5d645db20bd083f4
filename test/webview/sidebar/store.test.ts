import { afterEach, beforeEach, expect, test, vi } from 'vitest';

/** The page's store, with the test in the extension's place. */
async function openPage() {
  const window = new EventTarget();
  const asked = [];
  vi.stubGlobal('window', window);
  vi.stubGlobal('acquireVsCodeApi', () => ({
    postMessage: (message) => asked.push(message),
    getState() {},
    setState() {},
  }));
  const store = await import('../../../webview/sidebar/store');
  const attaching = await import('../../../webview/sidebar/composer/attaching');
  store.connect();
  const post = (data) => window.dispatchEvent(new MessageEvent('message', { data }));
  return {
    ...store,
    ...attaching,
    asked,
    show: (id) => post({ type: 'snapshot', run: { summary: { id }, agents: [{ id: 'a0' }] } }),
    async answer(method, reply = {}) {
      const { id } = await vi.waitUntil(() => asked.findLast((message) => message.method === method));
      post({ type: 'reply', id, ...reply });
    },
    pendingCommands: () => store.getState().pending.filter(({ method }) => method === 'command'),
  };
}

beforeEach(() => void vi.resetModules());
// Test files share a process, and libraries take a `window` for a browser.
afterEach(() => void vi.unstubAllGlobals());

test('a stop is pending until it is refused, and only in its own run', async () => {
  const { show, attempt, answer, pendingCommands, getState } = await openPage();
  show('first');
  const refused = attempt('command', { type: 'stop' });
  expect(pendingCommands()).toHaveLength(1);
  await answer('command', { error: 'No.' });
  expect([await refused, pendingCommands(), getState().refusal]).toEqual([false, [], 'No.']);

  void attempt('command', { type: 'stop' });
  show('first');
  expect(pendingCommands()).toHaveLength(1);
  show('second');
  expect(pendingCommands()).toEqual([]);
});

test("an attachment that is being checked holds up no other run's message, and stays with its own", async () => {
  const { show, attach, allAttached, answer, getState } = await openPage();
  const file = { kind: 'file', path: 'shot.png' };
  show('first');
  attach(file);
  const inFirst = allAttached();
  show('second');
  expect([await allAttached(), getState().attachingIn]).toEqual([true, ['first']]);
  await answer('checkAttachments');
  expect([await inFirst, getState().attachingIn, getState().attachments]).toEqual([true, [], []]);
  show('first');
  expect(getState().attachments).toEqual([file]);
});

test('a command names the run that was on the page when the user gave it', async () => {
  const { show, attempt, asked } = await openPage();
  for (const run of ['first', 'second']) {
    show(run);
    void attempt('command', { type: 'stop' });
  }
  expect(asked.filter(({ method }) => method === 'command').map(({ run }) => run)).toEqual(['first', 'second']);
});
