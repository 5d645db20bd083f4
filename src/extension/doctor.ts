import * as vscode from 'vscode';
import { checkUp } from '../doctor/check-up';
import { formatFinding, hasFailed, summarise } from '../doctor/finding';
import { untilAborted } from '../protocol/abort';
import { Obstacle } from './commands';
import { withProgress } from './models/connect';
import { windowObstacle } from './project/folders';
import type { Session } from './session';

let channel: vscode.OutputChannel | undefined;

/** Check Set-up. The findings go to the Output panel, where long ones can be read whole and copied. */
export async function checkSetUp(session: Session): Promise<void> {
  const folder = (!windowObstacle() && session.folder) || (await session.chooseFolder());
  const hosts = await session.folderHosts();
  if (!channel) session.context.subscriptions.push((channel = vscode.window.createOutputChannel('Swarm Set-up')));
  const output = channel;
  output.replace(`Checking Swarm's set-up in ${folder}\n\n`);
  output.show(true);
  const findings = await withProgress("Checking Swarm's set-up…", async (signal) => {
    await untilAborted(hosts.editorModels.refresh(), signal);
    return checkUp(hosts.setupOf(folder, signal), (finding) => output.appendLine(formatFinding(finding)));
  });
  const summary = summarise(findings);
  output.appendLine(`\n${summary}`);
  if (!hasFailed(findings)) return void vscode.window.showInformationMessage(summary);
  const next = hasFailed(findings.filter(({ subject }) => subject.startsWith('Model')))
    ? { title: 'Set Up a Model', command: 'swarm.setUpModel' }
    : { title: 'Open Configuration File', command: 'swarm.openConfiguration' };
  throw new Obstacle(`${summary} The Output panel says what to do.`, next);
}
