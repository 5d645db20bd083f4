import path from 'node:path';
import type { Rule } from '../protocol/rules';
import { isFolder, isInside, realPath } from '../workspace/paths/paths';
import { entriesOf } from './denied-paths';
import { SECRET_FILE } from './guarded-paths';
import type { Places } from './match';
import { formsOf } from './path-pattern';

const GENERATED = new Set(
  [
    'node_modules bower_components vendor Pods deps .yarn .pnpm-store .venv venv site-packages .tox .gradle .terraform',
    'dist build _build out target obj coverage .next .nuxt .output .svelte-kit .turbo .cache .dart_tool',
    '__pycache__ .pytest_cache .mypy_cache .ruff_cache',
  ].flatMap((names) => names.split(' ')),
);
const GENERATED_FILE = /\.(?:lockb?|min\.js|min\.css|map|pyc)$|-lock\.(?:json|yaml)$|^go\.sum$/;
const ENV_FILE = /^\.env(?:$|\.)|\.env$/;

/** Whether a rule is about dependencies or build output, which people deny to save tokens and programs need. */
export function isAboutGenerated(rule: Rule, { workspace, mainFolder }: Places): boolean {
  const name = rule.pattern.split('/').findLast((part) => !/^\**$/.test(part)) ?? '';
  if (rule.pattern.startsWith('~') || !(GENERATED.has(name) || GENERATED_FILE.test(name))) return false;
  return formsOf(rule).every(({ base }) =>
    [workspace, mainFolder].some((root) => {
      const place = path.resolve(root, base);
      // Beside a folder above, for a repository's rule in a run that started in a subfolder.
      return isInside(root, place) || isInside(path.dirname(place), root);
    }),
  );
}

/** Whether a file is a template such as `.env.example`, which holds no secret. */
export function isEnvTemplate(file: string): boolean {
  const name = path.basename(file).toLowerCase();
  return ENV_FILE.test(name) && !SECRET_FILE.test(name) && !isFolder(file);
}

/** Returns a test for the checkouts' env files, whose values are masked in all output. */
export function envFilesIn(checkouts: readonly string[]): (file: string) => boolean {
  const isNamed = (file: string) => ENV_FILE.test(path.basename(file).toLowerCase());
  const linked = checkouts.flatMap((root) =>
    entriesOf(root)
      .filter((entry) => entry.isSymbolicLink() && SECRET_FILE.test(entry.name) && isNamed(entry.name))
      .map((entry) => realPath(root, `./${entry.name}`)),
  );
  return (file) =>
    !isFolder(file) && (linked.includes(file) || (isNamed(file) && checkouts.some((root) => isInside(root, file))));
}
