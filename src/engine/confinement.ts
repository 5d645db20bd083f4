import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { onlyReads, UNSANDBOXED } from '../permissions/access';
import { decide, isConfined, shellMayEdit } from '../permissions/decide';
import { pathGuards } from '../permissions/guarded-paths';
import type { ShellLine } from '../tools/context';
import { artifactsFolder, isInside } from '../workspace/paths';
import type { SandboxSettings } from '../workspace/sandbox';
import type { Actor } from './engine';
import type { Rights } from './host-command';
import { policyOf } from './policy';

const WRITE_REFUSED = /read-only file ?system|EROFS|resource busy|operation not permitted/i;
const NETWORK_REFUSED = /ENOTFOUND|EAI_AGAIN|ENETUNREACH|unreachable|could not resolve|name resolution/i;

/** What the sandbox lets an authorized line write, or undefined when it runs outside. */
export function rightsFor({ engine, id }: Actor, { accesses }: ShellLine, wasAuto: boolean): Rights | undefined {
  const policy = policyOf(engine, id);
  const confined = wasAuto ? policy.sandboxed : isConfined(policy);
  if (!confined || accesses.some((access) => access.kind === 'named' && access.subject === UNSANDBOXED)) {
    return undefined;
  }
  const writes = accesses.flatMap((access) => (access.kind === 'edit' ? access : []));
  const commands = accesses.flatMap((access) => (access.kind === 'bash' ? access.disguises : []));
  const artifacts = artifactsFolder(engine.host.folder);
  // It lies in a protected folder, so the command could not create it.
  if (writes.some((write) => isInside(artifacts, write.path))) mkdirSync(artifacts, { recursive: true });
  return {
    // A read-only checkout needs no placeholders, so an `ls` does not make any.
    mayEdit: !onlyReads(accesses) && shellMayEdit(policy),
    needsCaches: !onlyReads(accesses) && !shellMayEdit(policy),
    mayEditArtifacts: decide({ kind: 'edit', path: path.join(artifacts, 'design.md') }, policy).action === 'allow',
    opened: writes.filter((write) => pathGuards(write, policy.places).length > 0).map((write) => write.path),
    keepsBranches: engine.host.keepsBranches,
    runsGit: !policy.agent.disposableCheckout && commands.some((command) => command.startsWith('git ')),
  };
}

/** Explains an error that the sandbox is likely to have caused, so that the model does not hunt for another cause. */
export function sandboxAdvice(output: string, { mayEdit }: Rights, { network }: SandboxSettings): string | undefined {
  const writable = mayEdit ? 'the workspace (less .git and configuration), $TMPDIR' : '$TMPDIR';
  const limit =
    (WRITE_REFUSED.test(output) && `only ${writable} and package caches can be written`) ||
    (!network && NETWORK_REFUSED.test(output) && 'there is no network but localhost');
  if (!limit) return undefined;
  const remedy = mayEdit
    ? ' If your task needs more, set unsandboxed to ask the user.'
    : WRITE_REFUSED.test(output) &&
      ' To run something that builds in the checkout, copy it to $TMPDIR and run it there.';
  return `It ran in a sandbox, where ${limit}.${remedy || ''}`;
}
