/** Words that mark a release, not a model. */
const LABELS = new Set(['latest', 'preview', 'exp', 'beta', 'v']);

/** 4.6 for `claude-sonnet-4-6`. Dates and sizes such as `120b` are not versions. */
export function versionOf(name: string): number | undefined {
  const [, major, minor = 0] = /(?<!\d)(\d\d?)(?![\db])(?:[.-](\d)\b)?/i.exec(name.replace(/-\d{4}[\d-]*/g, '')) ?? [];
  return major === undefined ? undefined : Number(`${major}.${minor}`);
}

/**
 * The other versions of a model: those with the same words in their names. A name with a word that is new to the list,
 * as in `claude-nova-1` or `prod-gpt-5-mini`, belongs with every model of its brand that has the rest of its words.
 */
export function relativesOf<Model extends { id: string }>(name: string, models: readonly Model[]): Model[] {
  const listed = models.map((model) => ({ model, words: messageIn(model.id) }));
  const own = messageIn(name);
  const known = own.filter((word) => listed.some(({ words }) => words.includes(word)));
  // Without the brand, a deployment called "fast" would pass for the cheap model that has that word in its name.
  const brand = listed.filter(({ words }) => own.some((word) => word === words[0]));
  const related = brand.filter(({ words }) => known.every((word) => words.includes(word)));
  const versions = related.filter(({ words }) => known.length === own.length && words.length === own.length);
  return ([versions, related].find((group) => group.length > 0) ?? brand).map(({ model }) => model);
}

function messageIn(name: string): string[] {
  const withoutVendor = name.slice(name.lastIndexOf('/') + 1).toLowerCase();
  return [...new Set(withoutVendor.match(/(?<![a-z\d])[a-z]+/g))].filter((word) => !LABELS.has(word));
}
