import { isMap, isNode, isScalar, parseDocument, type Document } from 'yaml';
import { Unreadable } from './problem';
import { lineAt } from './text';

const MOST_CHARACTERS = 100_000;
const MOST_LINES = 2000;

interface Yaml {
  /** Every scalar is text, or null where nothing is written: the reader knows which type it wants. */
  value: unknown;
  document: Document;
  /** The line of the deepest of these nested keys that exists. */
  lineOf: (...keys: PropertyKey[]) => number;
}

/** A file that is refused for its size, and must not be tried in another way. */
export class TooLarge extends Unreadable {}

/** YAML forbids indenting with tabs, and reads a no-break space as a letter. Editors and web pages produce both. */
export function withPlainSpaces(text: string): string {
  return text.replaceAll('\u00a0', ' ').replace(/^[ \t]+/gm, (indent) => indent.replaceAll('\t', '    '));
}

export function parseYaml(written: string, firstLine = 1): Yaml {
  if (written.length > MOST_CHARACTERS) throw new TooLarge('The YAML is longer than 100,000 characters.', firstLine);
  if (lineAt(written, written.length) > MOST_LINES)
    throw new TooLarge('The YAML is longer than 2,000 lines.', firstLine);
  const text = withPlainSpaces(written);
  const line = (offset: number) => firstLine - 1 + lineAt(text, offset);
  const document = parseDocument(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
  });
  // A warning means that text was taken for a tag or an anchor, and dropped.
  const [error] = [...document.errors, ...document.warnings];
  if (error?.code === 'MULTIPLE_DOCS') throw new Unreadable('Remove this --- line.', line(error.pos[0]));
  if (error) throw new Unreadable(`${error.message}.`, line(error.pos[0]));
  const lineOf = (...keys: PropertyKey[]) => {
    let [node, offset]: [unknown, number] = [document.contents, 0];
    for (const key of keys) {
      const pair = isMap(node) && node.items.find((item) => isScalar(item.key) && item.key.value === key);
      if (!pair) break;
      [node, offset] = [pair.value, (isNode(pair.key) && pair.key.range?.[0]) || offset];
    }
    return line(offset);
  };
  return { value: valueOf(document, firstLine), document, lineOf };
}

function valueOf(document: Document, line: number): unknown {
  try {
    const value: unknown = document.toJS({ maxAliasCount: 100 });
    // Throws for an alias that refers to itself.
    JSON.stringify(value);
    return value;
  } catch (error) {
    if (error instanceof ReferenceError && error.message.startsWith('Unresolved alias')) {
      throw new Unreadable('A value that starts with * must be in quotes.', line);
    }
    throw new TooLarge('Its YAML aliases expand too far.', line);
  }
}
