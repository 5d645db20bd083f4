import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { decide, sourcesOf, type Policy } from '../../permissions/decide';
import { decidingRule, pathAccess } from '../../permissions/denied-paths';
import { isAboutGenerated } from '../../permissions/needed-files';
import { joinSections } from '../../protocol/text';
import { agentOf, pathOf } from '../../protocol/state';
import type { FileChange } from '../../protocol/work';
import type { FolderChange } from '../../workspace/snapshots/folder-index';
import { policyOf } from '../approvals/policy';
import { listFiles } from '../changes/changes';
import { claimantFinder } from '../changes/claims';
import type { RunContext } from '../core/context';
import { sendNotice } from '../mail/mail';
import { suspectsOf } from './attribution';
import type { OpenWork } from './work';

export interface CheckedChange extends FolderChange {
  /** The earlier content of an ignored file, where it has been kept. */
  earlier?: Buffer;
}

/** The files already reported for each work, so that a server which keeps writing one is reported once. */
const reported = new WeakMap<OpenWork, Set<string>>();

/** Whether this is a new file that is denied to every agent, which the shell removes after a sandboxed line. */
export function isLeftToSandbox(run: RunContext, open: OpenWork[], { file, from }: FolderChange): boolean {
  const work = from ? undefined : open.find(({ confined, background }) => confined && !background);
  if (!work) return false;
  const policy = policyOf(run, work.agent);
  return isDenied({ ...policy, agent: { ...policy.agent, rules: [] } }, file);
}

/** Tells the agent, the holder and the user of changes to files that another agent holds or that a rule denies. */
export function reportViolations(
  run: RunContext,
  open: OpenWork[],
  changes: CheckedChange[],
  recorded: ReadonlyMap<string, FileChange>,
): void {
  for (const work of changes.length > 0 ? open : []) {
    const known = reported.get(work) ?? new Set<string>();
    reported.set(work, known);
    const [policy, claimantOf] = [policyOf(run, work.agent), claimantFinder(run, work.agent)];
    /** By holder, or under undefined those that a rule denies. */
    const violations = new Map<string | undefined, CheckedChange[]>();
    for (const change of changes) {
      const { file } = change;
      if (known.has(file) || !suspectsOf(run, open, file).includes(work)) continue;
      const holder = claimantOf(file);
      if (!holder && ((work.confined && !work.background) || !isDenied(policy, file))) continue;
      known.add(file);
      if (!violations.get(holder)?.push(change)) violations.set(holder, [change]);
    }
    for (const [holder, found] of violations) report(run, work, holder, found, recorded);
  }
}

function report(
  run: RunContext,
  work: OpenWork,
  holder: string | undefined,
  found: CheckedChange[],
  recorded: ReadonlyMap<string, FileChange>,
): void {
  const { state, ledger, paths } = run;
  const { agent } = work;
  const files = found.map(({ file }) => file);
  const changes = files.map((file) => recorded.get(file));
  const isCertain = !work.background && changes.every((change) => !change?.sharedWith && !change?.doubt);
  const shown = listFiles(agentOf(state, agent).workspace, files);
  const changed = `${isCertain ? 'changed' : 'may have changed'} ${shown}`;
  const why = holder ? `which ${pathOf(state, holder)} holds` : 'which a rule denies writing';
  const own = `A command of ${pathOf(state, agent)} ${changed}`;

  const advice = holder
    ? 'Do not change it again, or back. Tell your parent.'
    : 'Do not do that again, and say so in your answer.';
  sendNotice(run, agent, `Your command ${changed}, ${why}. ${advice}`);
  if (holder)
    sendNotice(run, holder, `${own}, which you hold. Read it again, and check that your work is still there.`);

  const [first] = changes;
  const copy = files.length === 1 && first?.before ? `, in ${path.join(paths.contents, first.before)}` : '';
  const unrecorded = found.filter(({ file }) => !recorded.has(file));
  const aside = saveEarlier(run, agent, unrecorded);
  const lost = unrecorded.flatMap(({ file, earlier }) => (earlier ? [] : file));
  const sentences = [
    `${own}, ${why}.`,
    changes.some((change) => change?.before)
      ? `The earlier content is kept${copy}. Undo puts it back.`
      : changes.some(Boolean) && 'Undo removes it.',
    aside && `Undo leaves ignored files. To have one back, copy it from ${aside}.`,
    lost.length > 0 && `The earlier content of ${listFiles(agentOf(state, agent).workspace, lost)} is not kept.`,
  ];
  ledger.emit({ type: 'agent.note', agent, text: joinSections(sentences, ' ') });
}

/** Writes the earlier contents, under the files' own names, to a new folder of the run's. Returns that. */
function saveEarlier({ state, paths }: RunContext, agent: string, found: CheckedChange[]): string | undefined {
  const folder = path.join(paths.root, 'earlier', randomUUID().slice(0, 8));
  for (const { file, earlier } of found) {
    if (!earlier) continue;
    const copy = path.join(folder, path.relative(agentOf(state, agent).workspace, file));
    mkdirSync(path.dirname(copy), { recursive: true, mode: 0o700 });
    writeFileSync(copy, earlier, { mode: 0o600 });
  }
  return found.some(({ earlier }) => earlier) ? folder : undefined;
}

/** Denials that only follow from a rule against reading build output do not bind programs, as in the sandbox. */
export function isDenied(policy: Policy, file: string): boolean {
  const access = pathAccess('edit', file);
  if (decide(access, policy).action !== 'deny') return false;
  return sourcesOf(policy).some((rules) => {
    const rule = decidingRule(rules, access, policy.places);
    return rule?.action === 'deny' && !(rule.implied && isAboutGenerated(rule, policy.places));
  });
}
