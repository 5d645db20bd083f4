import {
  findNodeAtLocation,
  getNodeValue,
  parseTree,
  printParseErrorCode,
  type Node,
  type ParseError,
} from 'jsonc-parser';
import { isMap } from '../../protocol/is-map';
import { Unreadable } from './problem';
import { lineAt, readSource } from './text';

interface Json {
  value: Record<string, unknown>;
  lineOf: (...keys: (string | number)[]) => number;
}

/** A JSON object, with the comments and trailing commas that editors allow. An empty file is an empty object. */
export function readJson(file: string): Json {
  const text = readSource(file).replaceAll('\u00a0', ' ');
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const cause = printParseErrorCode(error.error).replace(/\B[A-Z]/g, ' $&');
    throw new Unreadable(`This is not valid JSON: ${cause.toLowerCase()}.`, lineAt(text, error.offset));
  }
  const repeated = tree && repeatedKey(tree);
  if (repeated) throw new Unreadable(`${String(repeated.value)} is given twice.`, lineAt(text, repeated.offset));
  const value: unknown = tree ? getNodeValue(tree) : {};
  if (!isMap(value)) throw new Unreadable('The file must hold one JSON object.');
  return { value, lineOf: (...keys) => lineAt(text, (tree && findNodeAtLocation(tree, keys)?.offset) ?? 0) };
}

function repeatedKey({ type, children = [] }: Node): Node | undefined {
  const seen = new Set<unknown>();
  const keys = type === 'object' ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  return keys.find((key) => seen.size === seen.add(key.value).size) ?? children.map(repeatedKey).find(Boolean);
}
