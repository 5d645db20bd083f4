import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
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

  it('pause the run when they are blocked, until the user continues it', async () => {
    await start(vscode.LanguageModelError.Blocked('The monthly quota is used up.'), 'Back again.');
    assert.match((await until(() => latest('run.paused'))).pause.message, /monthly quota/);
    await vscode.commands.executeCommand('swarm.continue');
    assert.equal((await until(() => latest('agent.ended'))).text, 'Back again.');
  });

  it('do not hold up Stop All with a reply that never ends', async () => {
    const requests = await start(undefined);
    const { tools } = await until(() => requests[0]);
    assert.ok(tools.includes('Bash'));
    await vscode.commands.executeCommand('swarm.stopAll');
    assert.equal((await until(() => latest('agent.ended'))).status, 'stopped');
  });
});
