import type { Instructions } from '../../definitions/instructions/instructions';
import { summary } from '../../definitions/listing';
import { joinSections } from '../../protocol/text';
import { displayPath } from '../../workspace/paths/paths';

/** The end of every agent's prompt: the instructions that always hold, and a list of those to read when they fit. */
export function instructionsSection({ files }: Instructions, folder: string): string {
  const quoted = files.filter(({ scope }) => scope.when === 'always');
  const named = files.flatMap(({ path, scope }) =>
    scope.when === 'requested' ? `- ${displayPath(folder, path)}: ${summary(scope.description, 300)}` : [],
  );
  return joinSections([
    ...quoted.map(({ path, text }) => (quoted.length > 1 ? `From ${displayPath(folder, path)}:\n\n${text}` : text)),
    named.length > 0 && `Read one of these first when it fits your task, or the user names it:\n${named.join('\n')}`,
  ]);
}
