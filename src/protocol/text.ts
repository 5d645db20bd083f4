/** Joins the sections that have text, as paragraphs by default. An optional one can be written `condition && text`. */
export function joinSections(sections: readonly (string | false | 0 | null | undefined)[], separator = '\n\n'): string {
  return sections.filter(Boolean).join(separator);
}

/** Cuts a text to at most `longest` characters, the ellipsis included, and never through a surrogate pair. */
export function clip(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest - 1).replace(/\p{Surrogate}$/u, '')}…` : text;
}
