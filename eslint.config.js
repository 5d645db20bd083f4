import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Imports run down this list. The two hosts are side by side at its top. */
const HOSTS = ['extension', 'cli'];
const LAYERS = ['backlog', 'engine', 'tools', 'definitions', 'permissions', 'models', 'workspace', 'protocol'];
const EXTENSIONS = ['.ts', '.tsx', '.js'];

const zones = [
  ...HOSTS.map((host) => ({ target: `src/${host}`, from: HOSTS.filter((other) => other !== host).map(inSource) })),
  ...LAYERS.map((layer, index) => ({
    target: inSource(layer),
    from: [...HOSTS, ...LAYERS.slice(0, index)].map(inSource),
  })),
  { target: 'webview', from: 'src', except: ['protocol'] },
];

function inSource(folder) {
  return `src/${folder}`;
}

function forbid(...group) {
  return { 'no-restricted-imports': ['error', { patterns: [{ group }] }] };
}

export default defineConfig(
  { ignores: ['dist', '.vscode-test', 'test-results', 'playwright-report', '**/node_modules'] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts', 'webview/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': EXTENSIONS,
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts', '.tsx'] },
      'import-x/resolver-next': [createNodeResolver({ extensions: EXTENSIONS })],
    },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      'import-x/no-restricted-paths': ['error', { zones }],
      ...forbid('vscode', '!./vscode'),
    },
  },
  { files: ['src/extension/**'], rules: { 'no-restricted-imports': 'off' } },
  { files: ['src/protocol/**'], rules: forbid('vscode', 'node:*') },
  {
    files: ['webview/**/*.{ts,tsx}'],
    extends: [reactHooks.configs.flat.recommended],
    rules: forbid('vscode', 'node:*', '@vscode/webview-ui-toolkit'),
  },
  { files: ['webview/toolkit.{ts,tsx}'], rules: forbid('vscode', 'node:*') },
);
