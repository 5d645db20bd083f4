import { copyFile, rm } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });

// Chunks stay flat in dist/, where `packageFile` expects them. Splitting lets SDKs and parsers load on first use.
await build({
  entryPoints: { cli: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['vscode', '@vscode/ripgrep'],
  // Bundled CommonJS packages still call `require` for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  define: { __filename: 'import.meta.filename', __dirname: 'import.meta.dirname' },
  logLevel: 'warning',
});

for (const name of ['web-tree-sitter', 'tree-sitter-bash']) {
  await copyFile(`node_modules/${name}/${name}.wasm`, `dist/${name}.wasm`);
}
