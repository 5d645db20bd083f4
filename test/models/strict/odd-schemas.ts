const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const text = { type: 'string' };

/** Each level refers to the next ten times, so inlining them all would take 10^12 nodes. */
const levels = Array.from({ length: 12 }, (_, level) => [
  `L${level}`,
  object(Object.fromEntries([...'abcdefghij'].map((name) => [name, { $ref: `#/$defs/L${level + 1}` }]))),
]);

/** Schemas of the kinds that MCP servers send. */
export const ODD_SCHEMAS: Record<string, Record<string, unknown>> = {
  empty: {},
  union: {
    anyOf: [
      object({ kind: { const: 'id' }, id: { type: 'integer' } }, { required: ['kind', 'id'] }),
      object({ kind: { const: 'url' }, url: text }, { required: ['kind', 'url'] }),
    ],
  },
  eitherRequired: object({ id: text, url: text }, { oneOf: [{ required: ['id'] }, { required: ['url'] }] }),
  intersection: {
    allOf: [{ $ref: '#/definitions/Base' }, object({ b: text })],
    definitions: { Base: object({ a: text }) },
  },
  cycle: object(
    { tree: { $ref: '#/$defs/Node' } },
    { $defs: { Node: object({ name: text, children: { type: 'array', items: { $ref: '#/$defs/Node' } } }) } },
  ),
  selfReference: object({ not: { $ref: '#' }, loop: { $ref: '#/properties/loop' } }),
  unresolved: object({ a: { $ref: '#/$defs/Gone', description: 'Gone.' }, b: { $ref: 'urn:elsewhere' } }),
  explosion: object({ top: { $ref: '#/$defs/L0' } }, { $defs: Object.fromEntries(levels) }),
  patterns: object(
    Object.fromEntries(
      ['^\\p{L}+$', '^[^\\0]*$', '(?<y>\\d+)', '\\S', '*', '^[^]$'].map((pattern, n) => [
        `p${n}`,
        { ...text, pattern },
      ]),
    ),
  ),
  arrays: object({
    bare: { type: 'array' },
    pair: { type: 'array', prefixItems: [text, { type: 'number' }] },
    old: { type: 'array', items: [text, text] },
  }),
  types: object({
    a: { type: ['string', 'null'] },
    b: { type: ['string', 'array'] },
    c: { type: 'unknown' },
    d: { type: 'null' },
    e: { description: 'Anything.' },
  }),
  enums: object({
    a: { enum: [1, 2] },
    b: { type: 'string', enum: ['', 'x', null] },
    c: { enum: [true, 'auto', 3] },
    d: { enum: [] },
  }),
  bounds: object({
    a: { type: 'number', minimum: 0, exclusiveMinimum: true },
    b: { type: 'integer', exclusiveMinimum: 0, multipleOf: 5 },
    c: { ...text, maxLength: 65_536, format: 'uri' },
  }),
  names: object(
    {
      $filter: text,
      'page[size]': { type: 'integer' },
      page_size_: text,
      '2fa': text,
      '': text,
      ['x'.repeat(70)]: text,
    },
    { required: ['$filter', 'ghost'] },
  ),
  booleans: object({ yes: true, no: false, list: { type: 'array', items: true } }),
  maps: object({
    headers: { type: 'object', additionalProperties: text, propertyNames: text },
    free: { type: 'object' },
    old: { ...text, required: true },
  }),
};
