import { existsSync } from 'node:fs';
import { chromium } from '@playwright/test';
import { findSystemChromium } from './system-packages.js';

export function findChromium() {
  return [findSystemChromium(), chromium.executablePath()].find((file) => file && existsSync(file));
}

/** A browser that reaches nothing but this machine. Its profile keeps VS Code's compiled code between windows. */
export function launchChromium(profile) {
  return chromium.launchPersistentContext(profile, {
    executablePath: findChromium(),
    viewport: { width: 1400, height: 900 },
    permissions: ['clipboard-read', 'clipboard-write'],
    args: [
      '--disable-background-networking',
      '--disable-gpu',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
    ],
  });
}
