import path from 'node:path';
import { artifactsFolder, displayPath, isInside, PROTECTED_NAMES } from '../workspace/paths';
import type { PathAccess } from './access';
import { leavesWorkspace, type Places } from './match';

const SECRET_FILE =
  /^\.env(?=$|\.(?!(?:.*\.)?(?:example|sample|template|dist)$))|\.(?:env|pem|key|p12|pfx|keystore|jks)$|^id_(?:rsa|dsa|ecdsa|ed25519)$|^\.(?:envrc|netrc|npmrc|pypirc|git-credentials)$/;

export interface Guard {
  reason: string;
  /** Whether an allow rule's pattern names what is guarded, rather than covering it by accident. */
  isNamedBy(pattern: string): boolean;
}

/** The reasons for which touching this path asks in every mode. */
export function pathGuards({ kind, path: file }: PathAccess, places: Places): Guard[] {
  const guards: Guard[] = [];
  const mentioning = (reason: string, text: string) =>
    guards.push({ reason, isNamedBy: (pattern) => pattern.toLowerCase().includes(text) });

  const home = [artifactsFolder(places.mainFolder), ...places.inside, places.workspace].find((folder) =>
    isInside(folder, file),
  );
  const skill = places.skills?.find((folder) => isInside(folder, file));
  if (!home && !(skill && kind === 'read')) {
    guards.push({ reason: 'It is outside the workspace.', isNamedBy: leavesWorkspace });
  }
  if (kind === 'read') {
    const secret = SECRET_FILE.exec(path.basename(file).toLowerCase());
    if (secret) mentioning('It may hold secrets.', secret[0]);
    return guards;
  }
  const segments = `/${displayPath(home ?? places.workspace, file).toLowerCase()}/`;
  const configured = places.configuration?.find((place) => isInside(place, file) && !isInside(place, home ?? ''));
  const name = PROTECTED_NAMES.find((candidate) => segments.includes(`/${candidate}/`));
  const marker = name ?? path.basename(configured ?? skill ?? '').toLowerCase();
  if (marker) mentioning(`${marker} controls what runs and what is allowed.`, marker);
  return guards;
}
