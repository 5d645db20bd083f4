import { readdirSync, statSync } from 'node:fs';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { toString } from 'mdast-util-to-string';
import { NotUtf8, readText } from '../../workspace/files/read-text';
import { displayPath, isInside, realPath } from '../../workspace/paths/paths';
import { SetupProblem } from '../core/setup-problem';
import { shortDigest } from '../tickets/records';

const TEXT_FILE = /\.(?:md|markdown|mdx|txt|rst|adoc)$/i;
const LARGEST_DOCUMENT = 2 * 1024 * 1024;
const LONGEST_QUOTED = 4000;
const MOST_INDEXED = 400;
const LINES_WITHOUT_HEADING = 200;

export interface Section {
  title: string;
  depth: number;
  /** Line numbers, from 1. `last` takes in the subsections. */
  first: number;
  last: number;
  /** A digest of the heading and the section's own text. */
  digest: string;
}

export interface Document {
  /** Relative to the folder. */
  name: string;
  text: string;
}

export type Documents = Record<'plan' | 'rules', Document[]>;

export function readPlanAndRules(folder: string, { plan, rules }: Record<keyof Documents, string[]>): Documents {
  return { plan: readDocuments(folder, 'plan', plan), rules: readDocuments(folder, 'rules', rules) };
}

/** The files that `backlog.plan` or `backlog.rules` names, as the user has them now. */
export function readDocuments(folder: string, key: string, entries: string[]): Document[] {
  const files = entries.flatMap((entry) => {
    const place = realPath(folder, entry);
    const stats = statSync(place, { throwIfNoEntry: false });
    if (!stats) throw new SetupProblem('configuration', `backlog.${key} names ${entry}, which does not exist.`);
    if (!stats.isDirectory()) return place;
    const names = readdirSync(place, { recursive: true, encoding: 'utf8' }).filter((name) => TEXT_FILE.test(name));
    return names.sort().map((name) => realPath(place, name));
  });
  return [...new Set(files)].map((file) => {
    const name = displayPath(folder, file);
    const refuse = (problem: string) =>
      new SetupProblem('configuration', `backlog.${key} names ${name}, which ${problem}.`);
    if (!isInside(folder, file)) throw refuse('is outside the folder');
    if (!TEXT_FILE.test(file)) throw refuse('is not a Markdown or text document');
    if (statSync(file).size > LARGEST_DOCUMENT) throw refuse('is larger than 2 MB');
    const text = documentText(file);
    if (text === undefined) throw refuse('is not UTF-8 text. Save it as UTF-8');
    return { name, text };
  });
}

/** Undefined for a binary or UTF-16 file. */
export function documentText(file: string): string | undefined {
  try {
    return readText(file, { lossy: true });
  } catch (error) {
    if (error instanceof NotUtf8) return undefined;
    throw error;
  }
}

export function sectionsOf({ text }: Document): Section[] {
  const lines = text.trimEnd().split('\n');
  // The last line of a YAML header would read as a heading.
  const source = text.replace(/^---\n[^]*?\n---(?=\n)/, (header) => header.replace(/.+/g, ''));
  const starts = fromMarkdown(source).children.flatMap((node) =>
    node.type === 'heading' && node.position
      ? { title: toString(node).replace(/\s+/g, ' '), depth: Number(node.depth), first: node.position.start.line }
      : [],
  );
  if (starts.length === 0) {
    for (let first = 1; first <= lines.length; first += LINES_WITHOUT_HEADING)
      starts.push({ title: `From "${lines[first - 1]?.slice(0, 60)}"`, depth: 1, first });
  } else if (lines.slice(0, (starts[0]?.first ?? 1) - 1).some((line) => line.trim())) {
    starts.unshift({ title: '(before the first heading)', depth: starts[0]?.depth ?? 1, first: 1 });
  }
  const before = (next: { first: number } | undefined) => (next ? next.first - 1 : lines.length);
  return starts.map((start, index) => {
    let next = index + 1;
    while ((starts[next]?.depth ?? 0) > start.depth) next++;
    const digest = shortDigest(lines.slice(start.first - 1, before(starts[index + 1])).join('\n'));
    return { ...start, last: before(starts[next]), digest };
  });
}

/** A short document in full, and a long one as an index. `file` is where the agent can read it. */
export function presentDocument(document: Document, file: string): string {
  if (document.text.length <= LONGEST_QUOTED)
    return `<document name="${document.name}">\n${document.text.trim()}\n</document>`;
  let sections = sectionsOf(document);
  const top = sections.reduce((least, { depth }) => Math.min(least, depth), 6);
  for (let deepest = 6; sections.length > MOST_INDEXED && deepest > top + 1; deepest--)
    sections = sections.filter(({ depth }) => depth < deepest);
  const index = sections.map(
    ({ title, depth, first, last }) => `${'  '.repeat(depth - top)}- ${title}: lines ${first}-${last}`,
  );
  return `${document.name} is long. Read only the sections that you need, from ${file}, with offset and limit.\n\n${index.join('\n')}`;
}
