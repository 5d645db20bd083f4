import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import { LONGEST_REPLY } from '../../src/models/provider';
import { call, latest, resultsOf, start, textOf, until, write } from './support';

describe("the editor's models", () => {
  it('are the default, and carry tool calls and their results', async () => {
    write('note.txt', 'the room is booked');
    const [result] = await resultsOf(call('Read', { file_path: 'note.txt' }));
    assert.match(textOf(result), /the room is booked/);
    assert.equal(latest('run.started').model, 'editor/test/scripted');
    assert.equal(latest('agent.ended').text, 'Done.');
  });

  it('are sent the images that an agent reads', async () => {
    const icon = readFileSync(path.join(vscode.extensions.getExtension('swarm.swarm').extensionPath, 'media/icon.png'));
    write('icon.png', icon);
    const [result] = await resultsOf(call('Read', { file_path: 'icon.png' }));
    const image = result.find((part) => part instanceof vscode.LanguageModelDataPart);
    assert.equal(image.mimeType, 'image/png');
    assert.ok(icon.equals(image.data));
  });

  it('are tried again after a passing failure', async () => {
    await start(new Error('socket hang up'), 'Second time.');
    assert.equal((await until(() => latest('agent.ended'))).text, 'Second time.');
  });

  it('wait out a block for too many requests, and a rate limit', async () => {
    const limited = Object.assign(new Error('Please wait.'), { name: 'ChatRateLimited' });
    await start(vscode.LanguageModelError.Blocked('Too many requests.'), limited, 'Let in.');
    assert.equal((await until(() => latest('agent.ended'))).text, 'Let in.');
    assert.equal(latest('run.paused'), undefined);
  });

  it('pause the run at once when the quota is used up, until the user continues it', async () => {
    const spent = Object.assign(new vscode.LanguageModelError('None left this month.'), { name: 'ChatQuotaExceeded' });
    await start(spent, 'Back again.');
    assert.match((await until(() => latest('run.paused'))).pause.message, /None left this month/);
    await vscode.commands.executeCommand('swarm.continue');
    assert.equal((await until(() => latest('agent.ended'))).text, 'Back again.');
  });

  it('are not asked again for a reply that was filtered', async () => {
    const requests = await start(new Error('Response got filtered.'));
    assert.equal((await until(() => latest('agent.ended'))).status, 'failed');
    assert.equal(requests.length, 1);
  });

  it('hear that a reply was too long', async () => {
    const requests = await start(['The first half', new Error('Response too long.')]);
    await until(() => latest('agent.ended'));
    assert.match(textOf(requests[1].messages.at(-1).content), /cut off/);
    assert.ok(requests[1].messages.every(({ content }) => content.length > 0));
  });

  it('keep their thinking out of the answer', async () => {
    await start(['<think>Let me', ' see.</think>', 'Seen.']);
    assert.equal((await until(() => latest('agent.ended'))).text, 'Seen.');
  });

  it('hear that a call was not JSON', async () => {
    const [result] = await resultsOf(new Error('Invalid JSON for tool call'));
    assert.match(textOf(result), /JSON/);
  });

  it('have a reply that never ends cut off', async () => {
    const requests = await start([...Array(5).fill('word '.repeat(LONGEST_REPLY / 20)), undefined]);
    await until(() => latest('agent.ended'));
    const sent = textOf(requests.at(-1).messages.flatMap(({ content }) => content));
    assert.ok(sent.length < LONGEST_REPLY / 100);
    assert.match(sent, /Your reply .* was cut off/);
  });

  it('are never sent more than they count as fitting, which they would drop silently', async () => {
    const dense = (pattern: string) => ['§'.repeat(20_000), call('Glob', { pattern })];
    const requests = await start(dense('a'), dense('b'));
    assert.equal((await until(() => latest('agent.ended'))).status, 'done');
    assert.ok(latest('history.compacted'));
    for (const { messages } of requests)
      assert.ok(textOf(messages.flatMap(({ content }) => content)).split('§').length * 3 < 100_000);
  });

  it("get schemas that their family accepts, whatever the model's name", async () => {
    const requests = await start();
    await until(() => latest('agent.ended'));
    assert.doesNotMatch(JSON.stringify(requests[0].schemas), /"(additionalProperties|exclusiveMinimum|anyOf)":/);
  });

  it('pause the run if they have never given anything but empty replies', async () => {
    const settings = vscode.workspace.getConfiguration('swarm');
    await settings.update('model', 'editor/test/unproven', vscode.ConfigurationTarget.Global);
    try {
      await start([], []);
      assert.match((await until(() => latest('run.paused'))).pause.message, /only empty replies/);
      await vscode.commands.executeCommand('swarm.stopAll');
    } finally {
      await settings.update('model', undefined, vscode.ConfigurationTarget.Global);
    }
  });

  it('do not hold up Stop All with a reply that never ends', async () => {
    const requests = await start(undefined);
    const { tools } = await until(() => requests[0]);
    assert.ok(tools.includes('Bash'));
    await vscode.commands.executeCommand('swarm.stopAll');
    assert.equal((await until(() => latest('agent.ended'))).status, 'stopped');
  });
});
