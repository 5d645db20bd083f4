export function joinSections(...sections: (string | false | undefined)[]): string {
  return sections.filter(Boolean).join('\n\n');
}
