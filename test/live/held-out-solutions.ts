// Held out from tuning, like the tasks that these solve.
import { read, write } from '../support/acting';

/** The calls of a model that does each task well, in the tasks' order. */
export const HELD_OUT_SOLUTIONS = [
  [write('longest.mjs', 'console.log(process.argv.slice(2).sort((a, b) => b.length - a.length)[0]);')],
  [read('greet.mjs'), write('greet.mjs', "export const greet = (name = 'stranger') => `Hello, ${name}!`;")],
  [read('money.mjs'), write('money.mjs', "export const formatPrice = (cents) => '$' + (cents / 100).toFixed(2);")],
];
