import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { attachmentsFolder } from '../../engine/history';
import { joinSections } from '../../protocol/text';
import { digestOf } from '../../workspace/files/contents';
import type { Location } from '../../workspace/paths/storage';
import { documentText, presentDocument, type Documents } from './documents';
import { weakenedTests } from './test-changes';

const LONGEST_QUOTED = 60_000;
/** The plan and the engineering rules, each quoted or indexed. `workspace` is where the agent works. */
export function documentsBrief(location: Location, documents: Documents, workspace: string): string {
  const present = (key: keyof Documents) =>
    documents[key].map((document) => {
      const own = path.join(workspace, document.name);
      const isCurrent = existsSync(own) && documentText(own) === document.text;
      return presentDocument(document, isCurrent ? document.name : attach(location, document.name, document.text));
    });
  const [plan, rules] = [present('plan'), present('rules')];
  return joinSections([plan.length > 0 && '# The plan', ...plan, rules.length > 0 && '# Engineering rules', ...rules]);
}

export function backlogBrief(location: Location, backlog: string): string {
  return joinSections(['# The backlog', backlog ? quoteOrAttach(location, 'backlog.md', backlog) : 'It is empty.']);
}

export function diffBrief(
  location: Location,
  diff: string,
  { branch, check }: { branch: string; check?: string },
): string {
  const weakened = weakenedTests(diff, check);
  const files = [...diff.matchAll(/^\+\+\+ b\/(.*)$/gm)].map(([, name]) => name).slice(0, 300);
  return joinSections([
    weakened.length > 0 && '# Tests that were deleted, skipped or weakened',
    weakened.length > 0 && 'Judge each of these. Reject the change unless the criteria call for it.',
    weakened.map((finding) => `- ${finding}`).join('\n'),
    `# The diff against ${branch}`,
    diff.length > LONGEST_QUOTED && `It touches: ${files.join(', ')}.`,
    quoteOrAttach(location, 'change.diff', diff),
  ]);
}

function quoteOrAttach(location: Location, name: string, text: string): string {
  if (text.length <= LONGEST_QUOTED) return `<document name="${name}">\n${text}\n</document>`;
  return `It is too long to quote. Read all of it, in parts, from ${attach(location, name, text)}.`;
}

/** Saves a copy where every agent may read it. */
function attach(location: Location, name: string, text: string): string {
  const folder = path.join(attachmentsFolder(location), digestOf(Buffer.from(text)).slice(0, 12));
  const file = path.join(folder, path.basename(name));
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, text);
  return file;
}
