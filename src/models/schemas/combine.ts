import { optionsOf, propertyOf, type Shape } from './shape';

/** Opens the description that stands in for a choice between sets of required properties. */
export const ONE_OF_HINT = 'Give one of: ';

// What cannot be said exactly is said more loosely. A tool checks its arguments against its whole schema.

/** A shape for values that fit any of these. */
export function either(shapes: Shape[]): Shape {
  const options = [...new Map(shapes.flatMap(optionsOf).map((one) => [JSON.stringify(one), one])).values()];
  const description = shapes.find((one) => one.anyOf)?.description;
  const anything = options.find(({ type }) => !type);
  if (anything) return anything;
  const lists = groupBy(options, (one) => (one.enum ? one.type : one));
  const anyOf = lists.map((list) => (list.length > 1 ? mergeSameType(list) : list[0]));
  return { ...(description && { description }), ...(anyOf.length > 1 ? { anyOf } : anyOf[0]) };
}

/** One shape for several of one type. */
export function mergeSameType(shapes: Shape[]): Shape {
  const [first = {}] = shapes;
  if (shapes.length < 2) return first;
  const blended: Shape = { type: first.type };
  if (first.description && shapes.every((one) => one.description === first.description))
    blended.description = first.description;
  if (shapes.every((one) => one.enum)) blended.enum = [...new Set(shapes.flatMap((one) => one.enum))];
  if (first.type === 'array') blended.items = either(shapes.map(({ items }) => items ?? {}));
  if (first.type !== 'object') return blended;

  const named = groupBy(
    shapes.flatMap(({ properties = {} }) => Object.entries(properties)),
    ([name]) => name,
  );
  blended.properties = Object.fromEntries(
    named.map((list) => [list[0]?.[0] ?? '', either(list.map(([, one]) => one))]),
  );
  const required = first.required?.filter((name) => shapes.every((one) => one.required?.includes(name)));
  if (required?.length) blended.required = required;
  if (shapes.some((one) => one.additionalProperties)) blended.additionalProperties = true;
  const sets = new Set(shapes.map((one) => one.required?.join(' + ')));
  if (sets.size > 1 && [...sets].every(Boolean)) blended.description = `${ONE_OF_HINT}${[...sets].join('; ')}.`;
  return blended;
}

/** A shape for values that fit both. The first one's words count. */
export function both(a: Shape, b: Shape): Shape {
  if (a.anyOf && b.anyOf) return a;
  if (a.anyOf || b.anyOf) return narrowed(a, b);
  if (a.type && b.type && a.type !== b.type) return a;
  const joined = { ...b, ...a };
  if (a.items && b.items) joined.items = both(a.items, b.items);
  if (a.required && b.required) joined.required = [...new Set([...a.required, ...b.required])];
  if (a.properties && b.properties) {
    const entries = Object.entries({ ...a.properties, ...b.properties }).map(([name, one]): [string, Shape] => {
      const [first, second] = [propertyOf(a, name), propertyOf(b, name)];
      return [name, first && second ? both(first, second) : one];
    });
    joined.properties = Object.fromEntries(entries);
  }
  return joined;
}

/**
 * Intersects two shapes. Some providers refuse a `type` beside `anyOf`, and copying into each option multiplies size.
 */
function narrowed(a: Shape, b: Shape): Shape {
  const [union, plain] = a.anyOf ? [a, b] : [b, a];
  if (!plain.type) return { ...b, ...a };
  const fitting = optionsOf(union).filter(({ type }) => type === plain.type);
  return both(plain, mergeSameType(fitting));
}

export function groupBy<Item>(items: Item[], keyOf: (item: Item) => unknown): [Item, ...Item[]][] {
  const groups = new Map<unknown, [Item, ...Item[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}
