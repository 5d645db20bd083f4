import { copyFile, cp, mkdir, rm, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { bundleHosts } from './lib/bundle-hosts.js';
import { noticesFor } from './lib/notices.js';

await rm('dist', { recursive: true, force: true });
await mkdir('dist');

// Pages are built by esbuild, which also bundles their styles and fonts. Splitting lets Mermaid load on first use.
const page = (name, entry) =>
  build({
    bundle: true,
    splitting: true,
    format: 'esm',
    metafile: true,
    logLevel: 'warning',
    entryPoints: { [name]: entry },
    outdir: 'dist/webview',
    chunkNames: `${name}-[hash]`,
    assetNames: `${name}-[name]`,
    target: 'es2023',
    minify: true,
    loader: { '.ttf': 'file' },
    define: { 'process.env.NODE_ENV': '"production"' },
  });

const [inHosts, ...pages] = await Promise.all([
  bundleHosts(),
  page('sidebar', 'webview/main.tsx'),
  page('conversation', 'webview/conversation/main.tsx'),
  page('dashboard', 'webview/dashboard/main.tsx'),
]);

const copied = ['web-tree-sitter', 'tree-sitter-bash'].map((name) => `node_modules/${name}/${name}.wasm`);
for (const file of copied) await copyFile(file, `dist/${basename(file)}`);

// Playwright reads files of its own, so it is copied whole, less its types and its viewers.
const playwright = 'node_modules/playwright-core';
const isNeeded = (file) => !/playwright-core.(?:types|bin|lib.(?:vite|tools))$/.test(file);
await cp(playwright, 'dist/playwright-core', { recursive: true, filter: isNeeded });

const inPages = pages.flatMap(({ metafile }) => Object.keys(metafile.inputs));
await writeFile('dist/THIRD-PARTY-NOTICES.txt', noticesFor([...inHosts, ...inPages, ...copied, playwright]));
