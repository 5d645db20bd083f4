import { inspectProject } from '../definitions/project';
import { checkUp } from '../doctor/check-up';
import { formatFinding, hasFailed, summarise } from '../doctor/finding';
import { EXIT } from './exit';
import type { CommandLine } from './flags';
import { gatewayOptions, onSlowServers, projectOptions } from './host';
import { interruption } from './terminal/interruption';
import { print } from './terminal/output';

export async function runDoctor({ flags }: CommandLine): Promise<number> {
  const options = projectOptions(process.cwd(), flags);
  const { folder, env } = options;
  const project = inspectProject(options);
  const controller = new AbortController();
  const { signal } = controller;
  void interruption().then(() => controller.abort());
  const gateway = gatewayOptions(flags, project.config);
  const setup = { folder, env, project: () => project, gateway, attended: false, onSlowServers, signal };
  try {
    const findings = await checkUp(setup, (finding) => print((flags.json ? JSON.stringify : formatFinding)(finding)));
    if (!flags.json) print(`\n${summarise(findings)}`);
    return hasFailed(findings) ? EXIT.failed : EXIT.done;
  } catch (error) {
    if (signal.aborted) return EXIT.interrupted;
    throw error;
  }
}
