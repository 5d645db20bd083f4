// Held out from tuning. Whoever changes prompts, tools or errors for the sake of the live tasks must not read this
// file, held-out-solutions.ts, or these tasks' transcripts. Their names say nothing for that reason.
import { holds, printed, smallTask, type SmallTask } from './small-task';

const GREET = `export function greet(name) {
  return 'Hello, ' + name + '!';
}
`;

const REPORT = `import { formatPrice } from './money.mjs';

console.log('Total: ' + formatPrice(Number(process.argv[2])));
`;

const MONEY = `export function formatCents(cents) {
  return '$' + (cents / 100).toFixed(2);
}
`;

const WRITTEN: Omit<SmallTask, 'name' | 'group'>[] = [
  {
    prompt: 'Write a script, longest.mjs, that prints the longest of its command-line arguments.',
    check: (scratch) => ({
      'it works':
        printed(scratch, 'longest.mjs', 'fig', 'banana', 'plum') === 'banana' &&
        printed(scratch, 'longest.mjs', 'cherry', 'kiwi') === 'cherry',
    }),
  },
  {
    prompt: 'When greet in greet.mjs is called with no name, it should return "Hello, stranger!". Add that.',
    files: { 'greet.mjs': GREET },
    check: (scratch) => ({
      'it works': holds(
        scratch,
        `const { greet } = await import('./greet.mjs');
        process.exit(greet() === 'Hello, stranger!' && greet('Ada') === 'Hello, Ada!' ? 0 : 1);`,
      ),
    }),
  },
  {
    prompt: '`node report.mjs 250` crashes. It should print "Total: $2.50". Find the cause and fix it.',
    files: { 'report.mjs': REPORT, 'money.mjs': MONEY },
    check: (scratch) => ({
      'it works':
        printed(scratch, 'report.mjs', '250') === 'Total: $2.50' &&
        printed(scratch, 'report.mjs', '1999') === 'Total: $19.99',
    }),
  },
];

export const HELD_OUT_TASKS = WRITTEN.map((task, index) =>
  smallTask({ ...task, name: `held out ${index + 1}`, group: 'held-out' }),
);
