import { diffChars } from 'diff';

const MOST_NAMED = 3;
const LONGEST_QUOTE = 40;
const NAMES: Record<string, string> = {
  ' ': 'space',
  '\t': 'tab',
  '\n': 'line break',
  '\r': 'carriage return',
  '\u00a0': 'no-break space',
  '\u202f': 'narrow no-break space',
  '\u200b': 'zero-width space',
};

/** The text without what a reader overlooks: spacing, letter case, accents and the style of quotes and dashes. */
export function skeleton(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/\s+/g, '')
    .replace(/[^!-~]+/g, (odd) => odd.replace(/[\p{M}\p{Cf}]/gu, '').replace(/[\p{Pd}−]/gu, '-'))
    .replace(/[‘’‚‛′ʼ`"“”„‟]/g, "'")
    .toLowerCase();
}

/** Sentences that spell out where the real text differs, since a model cannot see that and would send the same again. */
export function spellOut(real: string, given: string): string {
  const parts = diffChars(given, real, { maxEditLength: 200 }) ?? [];
  const sentences: string[] = [];
  let [has, lacks, before] = ['', '', ''];
  for (const { value, added, removed } of [...parts, { value: '', added: false, removed: false }]) {
    if (added) has += value;
    else if (removed) lacks += value;
    else {
      const place = before.trim() ? `After ${JSON.stringify(before.trim().slice(-20).toWellFormed())} it` : 'It';
      // A difference in plain letters can be seen.
      if (/[^!-~]|['"`]/.test(has + lacks) || (has && has.toLowerCase() === lacks.toLowerCase())) {
        sentences.push(`${place} has ${nameOf(has)} where you have ${nameOf(lacks)}.`);
      }
      [has, lacks, before] = ['', '', before + has + value];
    }
  }
  return sentences.slice(0, MOST_NAMED).join(' ');
}

function nameOf(text: string): string {
  const characters = [...text].slice(0, LONGEST_QUOTE);
  const [first] = characters;
  if (!first) return 'nothing';
  const odd = [...new Set(characters.filter((one) => /[^\t-~]/.test(one)))];
  const points = odd.map((one) => `U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`);
  const name = characters.every((one) => one === first) && NAMES[first];
  const words = name
    ? text.length > 1
      ? `${text.length} ${name}s`
      : `a ${name}`
    : JSON.stringify(characters.join(''));
  return points[0] ? `${words} (${points.join(' ')})` : words;
}
