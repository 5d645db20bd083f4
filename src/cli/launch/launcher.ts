#!/usr/bin/env node
// Runs the bundle of src/cli/main.ts, as `require` would but with its code cache.
import { createRequire, Module } from 'node:module';
import path from 'node:path';
import { compileModule } from './code-cache';

const load = createRequire(import.meta.url);
const file = load.resolve('./cli-main.cjs');
// The chunks that load later require this one, and must not run it again.
const main = (load.cache[file] = Object.assign(new Module(file), { filename: file, loaded: true }));
const run = compileModule(file).runInThisContext() as (...wrapped: unknown[]) => void;
run(main.exports, load, main, file, path.dirname(file));
