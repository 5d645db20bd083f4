import type { Rule } from '../protocol/rules';
import { displayPath } from '../workspace/paths/paths';
import type { Access } from './access';
import type { Places } from './match';

export const ALL_EDITS: Rule = { subject: 'edit', pattern: '**', action: 'allow' };

/** Programs whose first argument says what they will do, so that a rule for it is narrow enough to offer. */
const HAS_SUBCOMMANDS = /^(?:git|npm|npx|pnpm|yarn|bun|deno|go|cargo|dotnet|mvn|gradle|make|pip3?|uv|poetry|bundle)$/;
const TAKES_A_SCRIPT = /^(?:run|exec|x|dlx)$/;
const TEST_RUNNERS = /^(?:pytest|jest|vitest|mocha|tsc|eslint|ruff|mypy|rspec|phpunit|mkdir|touch)$/;

/** The rule that "always" adds for an access, when a rule can describe it. */
export function suggestRule(access: Access, places: Places): Rule | undefined {
  const allow = (subject: string, pattern: string): Rule => ({ subject, pattern, action: 'allow' });
  if (access.kind === 'named') return allow(access.subject.toLowerCase(), access.target.replaceAll('*', '\\*') || '*');
  if (access.kind === 'bash') return access.understood ? allow('bash', commandPattern(access.text)) : undefined;
  const shown = displayPath(places.workspace, access.path).replace(/[\\*?[\]{}()!+@|]/g, '\\$&');
  return allow(access.kind, shown.includes('/') ? shown : `./${shown}`);
}

function commandPattern(text: string): string {
  const words = text.split(' ');
  const [program = '', subcommand = ''] = words;
  const length = TEST_RUNNERS.test(program) ? 1 : TAKES_A_SCRIPT.test(subcommand) ? 3 : 2;
  const prefix = words.slice(0, length);
  const general =
    (length === 1 || HAS_SUBCOMMANDS.test(program)) &&
    prefix.length === length &&
    prefix.every((word) => /^\w[\w:.-]*$/.test(word));
  return general ? `${prefix.join(' ')} *` : text.replaceAll('*', '\\*');
}
