import { expect, test } from 'vitest';
import { Timings } from '../../scripts/lib/timings.js';

test('the report gives each phase, and the ten slowest files with their tests added up', async () => {
  const timings = new Timings();
  expect(await timings.phase('Build', () => 'built')).toBe('built');
  for (let seconds = 1; seconds <= 12; seconds++) timings.addToFile(`file${seconds}`, seconds * 1000);
  timings.addToFile('file1', 20_000);

  const [, phase, , ...files] = timings.report().split('\n');
  expect(phase).toMatch(/^ +\d+\.\d s {2}Build$/);
  expect([files.length, files[0], files.at(-1)]).toEqual([10, '    21.0 s  file1', '     4.0 s  file4']);
});
