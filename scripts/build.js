import { copyFile, rm } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });

// Splitting lets the engine, the SDKs, the parsers and Mermaid load on first use.
const common = { bundle: true, splitting: true, format: 'esm', logLevel: 'warning' };

// Chunks stay flat in dist/, where `packageFile` expects them. Each host is built alone, so that the few files that
// activation loads are not split further for the sake of the command line.
const host = (entryPoints) =>
  build({
    ...common,
    entryPoints,
    outdir: 'dist',
    chunkNames: `${Object.keys(entryPoints)[0]}-[name]-[hash]`,
    platform: 'node',
    target: 'node20',
    // Some packages' CommonJS entries, such as jsonc-parser's, hide their own imports from a bundler.
    mainFields: ['module', 'main'],
    external: ['vscode', '@vscode/ripgrep'],
    // Bundled CommonJS packages still call `require` for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    define: { __filename: 'import.meta.filename', __dirname: 'import.meta.dirname' },
  });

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
  host({ cli: 'src/cli/main.ts' }),
  host({ extension: 'src/extension/main.ts' }),
  page('sidebar', 'webview/main.tsx'),
  page('dashboard', 'webview/dashboard/main.tsx'),
]);

for (const name of ['web-tree-sitter', 'tree-sitter-bash']) {
  await copyFile(`node_modules/${name}/${name}.wasm`, `dist/${name}.wasm`);
}
