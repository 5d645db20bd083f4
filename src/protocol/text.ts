/** Joins the sections that have text, as paragraphs by default. An optional one can be written `condition && text`. */
export function joinSections(sections: readonly (string | false | 0 | null | undefined)[], separator = '\n\n'): string {
  return sections.filter(Boolean).join(separator);
}
