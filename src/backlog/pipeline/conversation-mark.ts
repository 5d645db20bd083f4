import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { runFolder } from '../../engine/history';
import type { Location } from '../../workspace/paths/storage';

const markOf = (location: Location, run: string) => path.join(runFolder(location, run), 'product-owner');

export function markConversation(location: Location, run: string): void {
  writeFileSync(markOf(location, run), '');
}

/** A conversation with the product owner can propose tickets only if `openConversation` reopens it. */
export function isConversation(location: Location, run: string): boolean {
  return existsSync(markOf(location, run));
}
