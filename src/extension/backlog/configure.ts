import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Host } from '../../engine';
import { readText } from '../../workspace/files/read-text';
import { swarmHome } from '../../workspace/paths/storage';
import { openFile } from '../open-file';

const TEMPLATE = '# backlog:\n#   check: npm test # must pass before a merge\n';

/** Opens the file that has the backlog's settings, at their line, or else the repository's. */
export async function openBacklogConfiguration({ folder, env }: Host): Promise<void> {
  const own = path.join(folder, '.swarm', 'config.yaml');
  for (const file of [own, path.join(swarmHome(env), 'config.yaml')].filter(existsSync)) {
    const lines = readText(file, { lossy: true }).split('\n');
    const index = lines.findIndex((line) => line.startsWith('backlog:'));
    if (index >= 0) return openFile(file, index + 1);
  }
  mkdirSync(path.dirname(own), { recursive: true });
  if (!existsSync(own)) writeFileSync(own, TEMPLATE);
  await openFile(own);
}
