import { copyFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { build, transform } from 'esbuild';

await rm('dist', { recursive: true, force: true });
await mkdir('dist');

// Splitting lets the engine, the SDKs, the parsers and Mermaid load on first use.
const common = { bundle: true, splitting: true, format: 'esm', logLevel: 'warning' };

// Chunks stay flat in dist/, where `packageFile` expects them. Each host is built alone, so that the few files that
// activation loads are not split further for the sake of the command line.
const host = (name, entry) => ({
  ...common,
  entryPoints: { [name]: entry },
  outdir: 'dist',
  chunkNames: `${name}-[name]-[hash]`,
  platform: 'node',
  target: 'node20',
  // Some packages' CommonJS entries, such as jsonc-parser's, hide their own imports from a bundler.
  mainFields: ['module', 'main'],
  external: ['vscode', '@vscode/ripgrep'],
});

const commandLine = () =>
  build({
    ...host('cli', 'src/cli/main.ts'),
    // Bundled CommonJS packages still call `require` for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    define: { __filename: 'import.meta.filename', __dirname: 'import.meta.dirname' },
  });

// VS Code loads an ES module through another thread, where it queues behind other extensions' activation. esbuild
// splits only ES modules, so each chunk is turned into CommonJS afterwards.
async function extension() {
  const options = { ...host('extension', 'src/extension/main.ts'), outExtension: { '.js': '.cjs' }, write: false };
  for (const { path, text } of (await build(options)).outputFiles) {
    // Only imports of chunks: ripgrep's package is an ES module, and tree-sitter has a `require` of its own.
    const source = text.replaceAll(/\bimport(\("\.\/extension-[^"]+"\))/g, 'Promise.resolve().then(() => require$1)');
    const { code } = await transform(source, {
      format: 'cjs',
      platform: 'node',
      banner: "'use strict'; const ownUrl = require('node:url').pathToFileURL(__filename).href;",
      define: { 'import.meta.url': 'ownUrl' },
    });
    await writeFile(path, code);
  }
}

const page = (name, entry) =>
  build({
    ...common,
    entryPoints: { [name]: entry },
    outdir: 'dist/webview',
    chunkNames: `${name}-[hash]`,
    assetNames: `${name}-[name]`,
    target: 'es2023',
    minify: true,
    loader: { '.ttf': 'file' },
    define: { 'process.env.NODE_ENV': '"production"' },
  });

await Promise.all([
  commandLine(),
  extension(),
  page('sidebar', 'webview/main.tsx'),
  page('dashboard', 'webview/dashboard/main.tsx'),
]);

for (const name of ['web-tree-sitter', 'tree-sitter-bash']) {
  await copyFile(`node_modules/${name}/${name}.wasm`, `dist/${name}.wasm`);
}
