import { expect, test } from 'vitest';
import { checkImports } from '../../scripts/check-imports.js';
import { scratchFor } from '../support/harness';

const faultsIn = (files) => checkImports(scratchFor(files).folder);

test('imports that run down the layers, and through an entry file, pass', () => {
  const files = {
    'src/engine/core/ledger.ts': '',
    'src/engine/index.ts': "export type { Ledger } from './core/ledger';",
    'src/cli/main.ts': "import { openRun } from '../engine';",
  };
  expect(faultsIn(files)).toEqual([]);
});

test.each([
  ['src/engine/core/a.ts', "import type { B } from '../mail/b';", 'src/engine/mail/b.ts', 'is above'],
  ['src/engine/a.ts', "await import('../backlog');", 'src/backlog/index.ts', 'is above'],
  ['src/cli/a.ts', "import {\n  b,\n} from '../engine/core/b';", 'src/engine/core/b.ts', 'use src/engine/index.ts'],
  ['webview/a.tsx', "import '../src/tools/b';", 'src/tools/b.ts', 'does not use'],
  ['src/cli/a.ts', "import * as vscode from 'vscode';", 'src/cli/b.ts', 'only src/extension may'],
])('%s may not have %j', (file, line, target, rule) => {
  expect(faultsIn({ [file]: line, [target]: '' })).toEqual([expect.stringContaining(rule)]);
});

test('a circle through a type is a circle', () => {
  const files = { 'src/tools/a.ts': "import type { B } from './b';", 'src/tools/b.ts': "import { a } from './a';" };
  expect(faultsIn(files)).toEqual(['A circle: src/tools/a.ts → src/tools/b.ts → src/tools/a.ts.']);
});

test('a folder with 21 files is named', () => {
  const files = Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`src/cli/${index}.ts`, '']));
  expect(faultsIn(files)).toEqual([expect.stringContaining('src/cli holds more than 20 files')]);
});
