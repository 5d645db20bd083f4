import picomatch from 'picomatch';
import { Refusal } from '../../protocol/errors';
import { splitList } from '../../workspace/paths/globs';
import type { Scope } from './scope';

/** Languages that ripgrep knows by another name. */
const OTHER_NAMES = new Map(
  Object.entries({
    javascript: 'js',
    node: 'js',
    golang: 'go',
    'c++': 'cpp',
    'c#': 'csharp',
    shell: 'sh',
    bash: 'sh',
    text: 'txt',
    terraform: 'tf',
    powershell: 'ps',
    dockerfile: 'docker',
    makefile: 'make',
  }),
);

/** ripgrep's arguments for Grep's `type`: its own types, languages and extensions. */
export async function typeArguments(given: string, scope: Scope): Promise<string[]> {
  const types = new Set(['all']);
  const globs: string[] = [];
  for await (const line of scope.search(['--type-list'])) {
    const [type = '', list = ''] = line.split(': ');
    types.add(type);
    globs.push(...list.split(', ').filter((glob) => glob.startsWith('*.')));
  }
  return splitList(given).flatMap((written, index) => {
    const word = written.toLowerCase().replace(/^\*?\./, '');
    const name = OTHER_NAMES.get(word) ?? word;
    if (types.has(name)) return [`--type=${name}`];
    const isExtension = /^\w+$/.test(name) && picomatch.isMatch(`a.${name}`, globs);
    if (isExtension) return [`--type-add=given${index}:*.${name}`, `--type=given${index}`];
    throw new Refusal(`There is no file type ${written}. Leave out type, and give a glob such as *.ts.`);
  });
}
