import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeRun, readRun } from '../../../src/engine/history/history';
import { runPaths } from '../../../src/engine/journal/run-paths';
import { act, read } from '../../support/acting';

const SHOT = Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), randomBytes(300_000)]);
const LONG = `${'é'.repeat(99)}\n`.repeat(400);
const files = { 'a.png': SHOT, 'same.png': SHOT, 'long.txt': LONG };

async function finishedRun(...later) {
  const world = await act([[read('a.png'), read('same.png'), read('long.txt')], 'Seen.', ...later], { files });
  await world.run.close();
  const paths = runPaths(world.host, world.run.id);
  /** Sends a message to the reopened run, and returns its last request. */
  const goOn = async () => {
    const { run } = await world.open({ resume: paths.id });
    await run.send({ type: 'message', agent: 'a0', text: 'More.' });
    await run.settled();
    await run.close();
    return JSON.stringify(world.server.turns.at(-1).body);
  };
  return { ...world, paths, goOn };
}

test('large results are kept once, beside the journal, and reach the model whole after a resume', async () => {
  const { paths, goOn, run, host, server, texts } = await finishedRun();
  expect(JSON.stringify(server.turns.at(-1).body)).toContain(SHOT.toString('base64'));
  expect(statSync(paths.journal).size).toBeLessThan(30_000);
  expect(readdirSync(paths.contents)).toHaveLength(2);
  expect(readRun(host, run.id).projections.logs.of('a0')).toEqual(run.logs.of('a0'));
  const request = await goOn();
  expect(request.split(SHOT.toString('base64'))).toHaveLength(3);
  expect(request).toContain(JSON.stringify(texts[2]));
});

test('a run whose large results have been deleted goes on, and its agent is told', async () => {
  const { paths, goOn } = await finishedRun();
  rmSync(paths.contents, { recursive: true });
  const request = await goOn();
  expect(request).toMatch(/An image is left out here[^]*This is missing/);
  expect(request).not.toContain('image_url');
});

test('format 1 with images in it opens unchanged, and changes only its header when it gets a large result', async () => {
  const { paths, goOn, events, texts, open } = await finishedRun(read('a.png'));
  const lines = events.map((event) => `${JSON.stringify(event)}\n`).join('');
  const old = `\uFEFF{"format":1}\r\n${lines}`;
  writeFileSync(paths.journal, old);
  rmSync(paths.contents, { recursive: true });
  await (await open({ resume: paths.id })).run.close();
  expect(readFileSync(paths.journal, 'utf8') === old).toBe(true);

  await goOn();
  expect(readFileSync(paths.journal, 'utf8').startsWith(`{"format":2}    \n${lines}`)).toBe(true);
  const request = await goOn();
  expect(request.split(SHOT.toString('base64'))).toHaveLength(4);
  expect(request).toContain(JSON.stringify(texts[2]));
});

test('a journal several times the size of the heap is listed, shown, exported and resumed', async () => {
  const { paths, events, swarm, env, modelFlags } = await finishedRun();
  const reply = events.find(({ type }) => type === 'agent.replied');
  const look = (_, index: number) => {
    const [id, base64] = [`look_${index}`, String(index).padEnd(500_000, 'A')];
    const message = { role: 'assistant', text: '', calls: [{ id, name: 'Read', arguments: '{}' }] };
    const result = index % 2 ? { text: base64 } : { text: 'A picture.', images: [{ mediaType: 'image/png', base64 }] };
    return [
      { ...reply, message },
      { type: 'tool.finished', agent: 'a0', callId: id, result, at: reply.at },
    ];
  };
  const all = events.toSpliced(events.indexOf(reply), 0, ...Array.from({ length: 320 }, look).flat());
  writeFileSync(paths.journal, [{ format: 1 }, ...all].map((line) => `${JSON.stringify(line)}\n`).join(''));
  env.NODE_OPTIONS = '--max-old-space-size=64';
  expect(await swarm('runs')).toMatchObject({ code: 0, stdout: expect.stringContaining('done') });
  expect(await swarm('changes')).toMatchObject({ code: 0 });
  const exported = await swarm('export');
  expect([exported.code, exported.stdout.match(/^\d+A{499990}/gm)?.length]).toEqual([0, 160]);
  expect(await swarm('resume', ...modelFlags)).toMatchObject({ code: 0, stdout: 'Seen.\n' });
});

test('a closed run is listed without its events being read, until its journal changes', async () => {
  const { paths, host, goOn } = await finishedRun();
  expect(JSON.parse(readFileSync(paths.summary, 'utf8'))).toMatchObject({ status: 'done' });
  const first = describeRun(host, paths.id);
  expect(first).toMatchObject({ status: 'done', agents: 1, bytes: expect.toSatisfy((bytes) => bytes > SHOT.length) });
  await goOn();
  expect(describeRun(host, paths.id).usage.outputTokens).toBeGreaterThan(first.usage.outputTokens);

  writeFileSync(paths.summary, '{"torn');
  utimesSync(paths.journal, 1000, 1000);
  const listed = describeRun(host, paths.id);
  // Damage that neither the size nor the time gives away shows that the events are not looked at.
  writeFileSync(paths.journal, readFileSync(paths.journal).fill('x', 13));
  utimesSync(paths.journal, 1000, 1000);
  expect([listed.status, describeRun(host, paths.id)]).toEqual(['done', listed]);
  utimesSync(paths.journal, 2000, 2000);
  expect(describeRun(host, paths.id).status).toBe('unreadable');
});
