import { installAndBuild } from './lib/programs.js';

installAndBuild();
const { makeVsix, TARGETS, THIS_TARGET } = await import('./lib/vsix.js');

const wanted = process.argv.slice(2);
const targets = wanted.includes('all') ? Object.keys(TARGETS) : wanted.length > 0 ? wanted : [THIS_TARGET];
for (const target of targets) await makeVsix(undefined, { target, scanForSecrets: true });
