// Parsing the command's code takes a quarter of its start, so the build keeps V8's bytecode beside it. Node's own
// compile cache needs Node 22, and a folder that the user can write.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';

/** Bytecode is good only for the Node that made it. Any other finds no file, and parses the code as usual. */
const cacheFileOf = (file: string) => `${file}.${process.version}-${process.platform}-${process.arch}.cache`;

/** Compiles a CommonJS file to a script that gives its module function. The file may not use `import()`. */
export function compileModule(file: string): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  const cacheFile = cacheFileOf(file);
  return new Script(source, {
    filename: file,
    cachedData: existsSync(cacheFile) ? readFileSync(cacheFile) : undefined,
  });
}

export function writeCodeCache(file: string): void {
  // V8 would otherwise leave out each function until its first call.
  setFlagsFromString('--no-lazy');
  const script = compileModule(file);
  // A cache is refused under other flags than those at its making.
  setFlagsFromString('--lazy');
  writeFileSync(cacheFileOf(file), script.createCachedData());
}
