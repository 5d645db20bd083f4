import { chmod, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'rolldown';

const EXTERNAL = ['vscode', '@vscode/ripgrep', /^@koromix\//, /^@temporalio\//];
const COMMON_JS = { format: 'cjs', suffix: 'cjs', strict: true };
// What every start needs is one file: finding and linking it as 100 took a fifth of the start.
const START = { name: 'start', tags: ['$initial'] };

/** Bundles one entry into dist/, and returns the files that went into it. */
async function bundle(name, entry, { platform = 'node', suffix = 'js', ...output }) {
  const result = await build({
    input: { [name]: entry },
    platform,
    external: EXTERNAL,
    transform: { target: 'node20' },
    resolve: {
      // Some packages' CommonJS entries, such as jsonc-parser's, hide their own imports from a bundler.
      mainFields: ['module', 'main'],
      // The same parser as ES modules: it is smaller, and does not read `process.env` for each token.
      alias: { yaml: path.resolve('node_modules/yaml/browser/index.js') },
    },
    // Tree-sitter's loader has an `eval`, and a module may load lazily in one host and at once in the other.
    checks: { eval: false, ineffectiveDynamicImport: false },
    output: {
      // Chunks stay flat in dist/, where `packageFile` expects them.
      dir: 'dist',
      entryFileNames: `[name].${suffix}`,
      chunkFileNames: `${name}-[name]-[hash].${suffix}`,
      codeSplitting: { groups: [START] },
      // Less to parse at each start. Names and lines stay, for stack traces.
      minify: { compress: true, mangle: { keepNames: true }, codegen: { removeWhitespace: false, asciiOnly: true } },
      comments: false,
      ...output,
    },
  });
  return result.output.flatMap(({ moduleIds = [] }) => moduleIds.filter((id) => path.isAbsolute(id)));
}

async function bundleCommand() {
  const main = path.resolve('dist/cli-main.cjs');
  const [inMain] = await Promise.all([
    bundle('cli-main', 'src/cli/main.ts', COMMON_JS),
    bundle('cli', 'src/cli/launch/launcher.ts', { codeSplitting: false }),
    bundle('code-cache', 'src/cli/launch/code-cache.ts', { codeSplitting: false }),
  ]);
  if (/\bimport\(/.test(await readFile(main, 'utf8')))
    throw new Error('Cached code cannot import() a package. Import it from a module that is itself loaded on demand.');
  const { writeCodeCache } = await import(pathToFileURL('dist/code-cache.js').href);
  writeCodeCache(main);
  await Promise.all([rm('dist/code-cache.js'), chmod('dist/cli.js', 0o755)]);
  return inMain;
}

/** Bundles all that runs in Node, and returns the files that went into it. */
export async function bundleHosts() {
  const bundled = await Promise.all([
    bundleCommand(),
    // VS Code loads an ES module through another thread, where it queues behind other extensions' activation.
    bundle('extension', 'src/extension/main.ts', COMMON_JS),
    // A worker hands this file to Temporal, which runs it apart from all other code.
    bundle('workflows', 'src/backlog/temporal/workflows.ts', { platform: 'neutral', codeSplitting: false }),
  ]);
  return bundled.flat();
}
