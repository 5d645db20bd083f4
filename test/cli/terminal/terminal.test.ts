import { describe, expect, test } from 'vitest';
import { byAgent, call, setUp } from '../../support/harness';
import { bash, delegate, gate } from '../../support/scripts';
import { openTerminal, swarmLine } from '../pseudo-terminal';

const touch = (name) => bash(`touch ${name}`);
const onLinux = test.runIf(process.platform === 'linux');

describe.each(['xterm-256color', 'dumb'])('with TERM=%s', (TERM) => {
  const atTerminal = (world, ...args: string[]) =>
    openTerminal(world, swarmLine(world, 'run', 'Go.', ...args), { env: { TERM } });

  onLinux('at a terminal, the person answers questions and prompts', async () => {
    const world = await setUp(
      byAgent({
        root: [call('AskUser', { question: 'Which colour?', options: ['red', 'blue'] }), delegate('kid')],
        kid: [touch('allowed'), touch('denied')],
      }),
    );
    const { server, exists } = world;
    const terminal = atTerminal(world);

    for (const [shown, typed] of [
      ['Which colour?', '2'],
      ['kid wants to run touch allowed', 'y'],
      ['kid wants to run touch denied', 'One is enough.'],
    ]) {
      await terminal.shows(shown);
      terminal.type(`${typed}\n`);
    }

    expect(await terminal.leave()).toBe(0);
    expect(server.turnsOf('root')[1].results[0]).toContain('blue');
    expect([exists('allowed'), exists('denied')]).toEqual([true, false]);
    expect(server.turnsOf('kid')[2].results[0]).toContain('One is enough.');
  });

  onLinux.each(['yes\n', 'yes\ny\nw\n', 'yes'])('%j, typed before a prompt shows, approves nothing', async (early) => {
    const thinking = gate(touch('unseen'));
    const world = await setUp(
      byAgent({ root: [thinking.reply, ({ news }) => (news.includes('yes') ? touch('unseen') : 'Done.')] }),
    );
    const terminal = atTerminal(world, '--agent', 'build');
    await expect.poll(world.server.inFlight).toBe(1);
    terminal.type(early);
    await terminal.shows('yes');
    // At a live terminal a whole line is a message, which holds the first call back.
    thinking.open();
    await terminal.shows('wants to run touch unseen');
    if (TERM === 'dumb') await terminal.shows('is ignored');
    terminal.type('\n');
    expect(await terminal.leave()).toBe(0);
    expect(world.exists('unseen')).toBe(false);
  });

  onLinux('a pasted answer or reason arrives whole', async () => {
    const pasted = `First this.\n\n${'😀'.repeat(1100)}\n  And last`;
    const world = await setUp(byAgent({ root: [call('AskUser', { question: 'What now?' }), touch('a')] }));
    const terminal = atTerminal(world, '--agent', 'build');
    for (const shown of ['What now?', 'wants to run touch a']) {
      await terminal.shows(shown);
      terminal.type(pasted);
    }
    expect(await terminal.leave()).toBe(0);
    expect(world.server.turns.slice(1).map(({ results }) => results[0].includes(pasted))).toEqual([true, true]);
  });

  onLinux('Ctrl+D denies one prompt, and the next is still asked', async () => {
    const world = await setUp(byAgent({ root: [[touch('a'), touch('b')]] }));
    const terminal = atTerminal(world, '--agent', 'build');
    await terminal.shows('wants to run touch a');
    terminal.type('\x04');
    await terminal.shows('wants to run touch b');
    terminal.type('y\n');
    expect(await terminal.leave()).toBe(0);
    expect(['a', 'b'].filter(world.exists)).toEqual(['b']);
  });

  onLinux('a second y at one prompt does not answer the next', async () => {
    const world = await setUp(byAgent({ root: [[touch('seen'), touch('unseen')]] }));
    const terminal = atTerminal(world, '--agent', 'build');
    await terminal.shows('wants to run touch seen');
    terminal.type('y\ny\n');
    await terminal.shows('wants to run touch unseen');
    terminal.type('n\n');
    expect(await terminal.leave()).toBe(0);
    expect(['seen', 'unseen'].filter(world.exists)).toEqual(['seen']);
  });

  onLinux('one y does not answer both a prompt and the question at a cap', async () => {
    const costly = gate({ calls: [call('Glob', { pattern: '*' })], tokens: { input: 900_000, output: 1 } });
    const world = await setUp(
      byAgent({ root: [[delegate('kid'), delegate('big'), call('Wait')]], kid: [touch('a')], big: [costly.reply] }),
    );
    const terminal = atTerminal(world, '--max-tokens', '800000');
    await terminal.shows('wants to run touch a');
    costly.open();
    await expect.poll(async () => (await world.swarm('export')).stdout).toContain('Glob');
    terminal.type('y\n');
    await terminal.shows('Double it?');
    terminal.type('n\n');
    expect(await terminal.code).toBe(1);
  });

  onLinux('Ctrl+C at a prompt interrupts the run', async () => {
    const terminal = atTerminal(await setUp(byAgent({ root: [touch('a')] })), '--agent', 'build');
    await terminal.shows('wants to run touch a');
    terminal.type('\x03');
    await terminal.shows('Interrupted.');
    await terminal.code;
  });

  onLinux('at a terminal, the person sends a plan back, edits the next and approves it', async () => {
    const world = await setUp(byAgent({ root: ['First plan.', 'Second plan.', 'Built.'] }));
    world.env.EDITOR = 'sed -i s/Second/Edited/';
    const terminal = atTerminal(world, '--plan');
    for (const [shown, typed] of [
      ['First plan.', 'yes, but smaller'],
      ['Second plan.', 'e'],
      ['Edited plan.', 'y'],
    ]) {
      await terminal.shows(shown);
      terminal.type(`${typed}\n`);
    }
    expect(await terminal.leave()).toBe(0);
    const [, revising, building] = world.server.turnsOf('root');
    expect(revising.news).toContain('yes, but smaller');
    expect(building.news).toContain('Edited plan.');
  });
});
