import { syncStatOf } from '../../workspace/paths/paths';
import { markdownBelow } from './text';

/** Changes when one of these files, or a Markdown file below one of these folders, is made, changed or removed. */
export function stampOf(places: readonly string[]): string {
  const filesOf = (place: string) => {
    try {
      return markdownBelow(place);
    } catch {
      // A load reports why.
      return [];
    }
  };
  return places
    .flatMap(filesOf)
    .map((file) => `${file} ${syncStatOf(file)?.ctimeMs}`)
    .join('\n');
}
