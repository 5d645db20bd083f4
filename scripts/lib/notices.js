import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

const HEADING = 'Swarm bundles the packages below, each under its own licence.';

/** The licences of every package that one of these files belongs to. */
export function noticesFor(files) {
  const folders = new Set(files.flatMap((file) => /^(?!\().*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const notices = new Set([...folders].map(noticeOf).sort());
  return `${[HEADING, ...notices].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}

function noticeOf(folder) {
  const read = (file) => readFileSync(path.join(folder, file), 'utf8').trim();
  const { name, version, license = 'see below' } = JSON.parse(read('package.json'));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(?:licen[cs]e|notice|copying|third.?party)/i.test(entry.name))
    .map((entry) => read(entry.name));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}
