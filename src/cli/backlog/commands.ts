import { freshStartTopic, offerFreshStart, runTicket } from '../../backlog/attended';
import { capsOf, dryRun, runAutopilot } from '../../backlog/autopilot';
import { archiveBacklog } from '../../backlog/pipeline/audit';
import { BacklogSession, Halt } from '../../backlog/session/session';
import { CannotStart } from '../../backlog/core/setup-problem';
import { overview, readBacklog } from '../../backlog/tickets/overview';
import { Refusal } from '../../protocol/errors';
import { EXIT } from '../exit';
import type { CommandLine, Flags } from '../flags';
import { terminalHost } from '../host';
import { interruption } from '../terminal/interruption';
import { print, printErr } from '../terminal/output';
import { offerTrust } from '../trust';
import { talkToProductOwner } from './conversation';
import { withRemedy } from './remedies';
import { terminalPerson, terminalWatcher } from './terminal';

type OpenSession = () => Promise<BacklogSession>;
type Action = (session: BacklogSession, operands: string[], flags: Flags, open: OpenSession) => Promise<number>;

const ACTIONS = new Map<string, Action>(Object.entries({ next, run, auto, po, archive }));
const EXIT_FOR = { finished: EXIT.done, cap: EXIT.failed, failed: EXIT.failed, stopped: EXIT.interrupted };

export async function backlogCommand({ operands: [name = '', ...operands], flags }: CommandLine): Promise<number> {
  const action = ACTIONS.get(name);
  if (!action) throw new Refusal('Usage: swarm backlog next | run ID | auto [--dry-run] | po ["TOPIC"] | archive');
  if (flags['dry-run'] && name !== 'auto') throw new Refusal('--dry-run goes with swarm backlog auto.');
  await offerTrust(flags);
  // These two flags cap all the stages together. Each stage keeps the caps of the configuration.
  const host = terminalHost(process.cwd(), { ...flags, 'max-cost': undefined, 'max-tokens': undefined });
  const attended = host.attended && name !== 'auto';
  const caps = { cost: flags['max-cost'], tokens: flags['max-tokens'] };
  const interrupted = interruption();
  const open = async () => {
    const opened = await BacklogSession.open(host, {
      watcher: terminalWatcher(flags, attended),
      person: attended ? terminalPerson : undefined,
      autopilot: name === 'auto' ? capsOf(host.project().config.backlog, caps) : undefined,
      limits: { tickets: 0, hours: 0, cost: caps.cost ?? 0, tokens: caps.tokens ?? 0 },
      mode: flags.mode,
    });
    void interrupted.then(() => opened.halt('Interrupted. Run it again to go on.', 'stopped'));
    return opened;
  };
  const session = await open();
  try {
    return await action(session, operands, flags, open);
  } catch (error) {
    if (error instanceof Refusal) throw new Refusal(withRemedy(error, session.config.branch), { cause: error });
    if (!(error instanceof Halt)) throw error;
    printErr(withRemedy(error, session.config.branch));
    return EXIT_FOR[error.why];
  } finally {
    await session.close();
  }
}

async function next(session: BacklogSession, _: string[], flags: Flags): Promise<number> {
  const { board, holder } = await readBacklog(session);
  const views = overview({ board, holder });
  if (flags.json) {
    const tickets = views.map(({ ticket: { id, title, state, labels, blockedBy }, status, detail }) => {
      return { id, title, state, labels, blocked_by: blockedBy, status, detail };
    });
    print(JSON.stringify({ tickets, problems: board.problems() }));
    return EXIT.done;
  }
  const ready = views.filter(({ status }) => status === 'ready');
  for (const { ticket, detail } of ready) print(`${ticket.id}  ${ticket.title}  (${detail})`);
  if (ready.length === 0) printErr(`Nothing is ready in ${session.store.tracker.name}.`);
  for (const { ticket, status, detail } of views) {
    if (status !== 'ready' && status !== 'done') printErr(`${ticket.id} is ${status}. ${detail}`);
  }
  board.problems().forEach(printErr);
  return EXIT.done;
}

async function run(session: BacklogSession, [wanted, ...more]: string[], _: Flags, open: OpenSession): Promise<number> {
  if (!wanted || more.length > 0) throw new Refusal('Name one ticket: swarm backlog run ID.');
  const { id, status, why, needsApproval, isArchived } = await runTicket(session, wanted);
  printErr(`${id} is ${status}. ${why}`.trim());
  if (needsApproval && !session.person)
    printErr('Run it in a terminal to be asked, or let swarm backlog auto decide by its rules.');
  if (isArchived) await planAfresh(session, open);
  return status === 'done' ? EXIT.done : EXIT.failed;
}

async function auto(session: BacklogSession, _: string[], flags: Flags): Promise<number> {
  if (flags['dry-run']) {
    const { lines, obstacles } = await dryRun(session);
    lines.forEach(print);
    if (obstacles.length > 0) throw new CannotStart(obstacles);
    return EXIT.done;
  }
  const { why, summary } = await runAutopilot(session);
  (flags.json ? printErr : print)(summary);
  return EXIT_FOR[why];
}

async function po(session: BacklogSession, topic: string[], _: Flags, open: OpenSession): Promise<number> {
  if (!session.person) throw new Refusal('A conversation with the product owner needs a terminal.');
  await talk(session, topic.join(' '), open);
  return EXIT.done;
}

async function archive(session: BacklogSession, _: string[], __: Flags, open: OpenSession): Promise<number> {
  if (!session.person) print(`Archived: ${(await archiveBacklog(session)).join(', ') || 'nothing'}.`);
  else if (await offerFreshStart(session)) await planAfresh(session, open);
  else return EXIT.failed;
  return EXIT.done;
}

/** Closes the session that archived, so that the conversation holds no lease. */
async function planAfresh(archiver: BacklogSession, open: OpenSession): Promise<void> {
  const topic = freshStartTopic(archiver.host);
  if (!topic) return;
  await archiver.close();
  await talk(await open(), topic, open);
}

async function talk(session: BacklogSession, topic: string, open: OpenSession): Promise<void> {
  print(`Created: ${(await talkToProductOwner(session, topic, open)).join(', ') || 'nothing'}.`);
}
