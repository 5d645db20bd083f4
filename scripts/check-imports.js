// Holds the import rules of docs/architecture.md: no circle, no upward import, no way in but an entry file, and no
// crowded folder. Types and `import()` count.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path/posix';
import { fileURLToPath } from 'node:url';

const within = (parent, names) => [...names.split(' ').map((name) => `${parent}/${name}`), parent];

/** A file may import from its own folder here, and from those before it. One that is not listed counts as its parent. */
const LAYERS = [
  'src',
  'src/protocol',
  ...within('src/workspace', 'paths process files merge git snapshots sandbox'),
  'src/models',
  'src/permissions',
  'src/secrets',
  ...within('src/definitions', 'parse rules agents sources instructions config'),
  'src/tools',
  'src/exec',
  ...within(
    'src/engine',
    'journal core plan mail profiles changes history checkpoints commit approvals groups turns watching shell ' +
      'worktrees supervisor team hooks calls outside checks attempts loop',
  ),
  ...within('src/backlog', 'core tickets trackers git stages session queue pipeline temporal'),
  'src/publish',
  'src/doctor',
  'src/acp',
  'src/cli',
  'src/extension',
  'webview',
];

/** The only files of these folders that others may import. */
const ENTRIES = {
  'src/engine': ['src/engine/index.ts', 'src/engine/history/index.ts'],
  'src/backlog': ['src/backlog/index.ts'],
};

/** Hosts and pages that share nothing but these. */
const ONLY = { webview: ['webview', 'src/protocol'] };
const NEVER = { 'src/extension': ['src/cli', 'src/acp'] };

const MOST_FILES = 20;
/** One file a tool. */
const MAY_BE_CROWDED = ['src/tools'];

const isIn = (file, folder) => file.startsWith(`${folder}/`);
const layerOf = (file) => LAYERS.filter((layer) => isIn(file, layer)).sort((a, b) => b.length - a.length)[0];

/** Returns a sentence for each broken rule in the checkout at `root`. */
export function checkImports(root) {
  const files = ['src', 'webview'].flatMap((top) => filesBelow(root, top));
  const graph = new Map(files.filter((file) => /\.tsx?$/.test(file)).map((file) => [file, importsOf(root, file)]));
  const edges = [...graph].flatMap(([file, targets]) => targets.flatMap((target) => faultOf(file, target) ?? []));
  return [...edges, ...circlesIn(graph), ...crowdedFolders(files)];
}

function filesBelow(root, folder) {
  if (!existsSync(`${root}/${folder}`)) return [];
  return readdirSync(`${root}/${folder}`, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesBelow(root, `${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  );
}

function importsOf(root, file) {
  const text = readFileSync(`${root}/${file}`, 'utf8');
  const names = [...text.matchAll(/(?:\bfrom |^import |\bimport\(\s*)'(\.[^']*|vscode)'/gm)].map(([, name]) => name);
  return [...new Set(names)].flatMap((name) => {
    if (name === 'vscode') return name;
    const candidates = ['.ts', '.tsx', '/index.ts'].map((ending) => path.join(path.dirname(file), name + ending));
    return candidates.find((candidate) => existsSync(`${root}/${candidate}`)) ?? [];
  });
}

function faultOf(file, target) {
  const fault = (rule) => `${file} imports ${target}: ${rule}.`;
  if (target === 'vscode') return isIn(file, 'src/extension') ? undefined : fault('only src/extension may');
  const [from, to] = [layerOf(file), layerOf(target)];
  if (LAYERS.indexOf(to) > LAYERS.indexOf(from)) return fault(`${to} is above ${from}`);
  if (ONLY[from]?.includes(to) === false || NEVER[from]?.includes(to)) return fault(`${from} does not use ${to}`);
  const closed = Object.keys(ENTRIES).find((folder) => isIn(target, folder) && !isIn(file, folder));
  return closed && !ENTRIES[closed].includes(target) ? fault(`use ${ENTRIES[closed].join(' or ')}`) : undefined;
}

function circlesIn(graph) {
  const [circles, trail, finished] = [[], [], new Set()];
  const visit = (file) => {
    if (trail.includes(file)) circles.push(`A circle: ${[...trail.slice(trail.indexOf(file)), file].join(' → ')}.`);
    if (trail.includes(file) || finished.has(file)) return;
    trail.push(file);
    graph.get(file)?.forEach((target) => visit(target));
    finished.add(trail.pop());
  };
  for (const file of graph.keys()) visit(file);
  return circles;
}

function crowdedFolders(files) {
  const folders = files.map((file) => path.dirname(file));
  return [...new Set(folders)]
    .filter((folder) => !MAY_BE_CROWDED.includes(folder) && folders.filter((one) => one === folder).length > MOST_FILES)
    .map((folder) => `${folder} holds more than ${MOST_FILES} files: group them by job.`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const faults = checkImports(fileURLToPath(new URL('..', import.meta.url)));
  for (const fault of faults) console.error(fault);
  process.exitCode = faults.length > 0 ? 1 : 0;
}
