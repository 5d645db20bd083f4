import { rm } from 'node:fs/promises';
import type { CheckpointView, FileOutline } from '../protocol/views/checkpoint';
import type { Command } from '../protocol/commands';
import { Refusal } from '../protocol/errors';
import type { Logs } from '../protocol/log';
import type { ChangedFile, Receipt } from '../protocol/receipt';
import { agentOf, isActive, ROOT, type RunState } from '../protocol/state';
import { changedFiles } from './changes/changes';
import { outlineCheckpoint, viewCheckpoint } from './checkpoints/checkpoint';
import type { Engine } from './core/context';
import type { Services } from './services';
import type { Listener } from './core/ledger';
import { receiptOf } from './mail/receipts';
import { undoingOver } from './changes/undo';
import { obey } from './user-commands';

/** A run as its host sees it: commands go in, events come out. */
export class Run {
  readonly id: string;
  /** Live, and changed in place. */
  readonly state: RunState;
  private closing?: Promise<void>;

  constructor(
    private readonly engine: Engine,
    private readonly services: Services,
    readonly logs: Logs,
    private readonly release: () => void,
    private readonly reopened: boolean,
  ) {
    this.id = engine.paths.id;
    this.state = engine.state;
  }

  /** Returns what ends the subscription. */
  subscribe(listener: Listener): () => void {
    return this.engine.ledger.subscribe(listener);
  }

  /** Rejects with a `Refusal`, whose message is for the user, when the command cannot be carried out. */
  async send(command: Command): Promise<void> {
    if (this.closing) throw new Refusal('This run is closed. Open it again from the history.');
    const isPastStage = this.reopened && agentOf(this.state, ROOT).workspace !== this.state.summary.folder;
    // It would go on without the backlog's branch guard, and nothing would collect its result.
    if (isPastStage && (command.type === 'continue' || command.type === 'message')) {
      throw new Refusal(`Run ${this.id} is a backlog stage. Go on from the Backlog view, or with \`swarm backlog\`.`);
    }
    await obey(this.engine, this.services, command);
  }

  /** Resolves when the root has ended or the run is paused, which may be now. */
  settled(): Promise<void> {
    const isSettled = () => !isActive(agentOf(this.state, ROOT).status) || this.state.summary.pause !== undefined;
    return new Promise((resolve) => {
      // Looked at after the tick, since a root that ends with unread mail goes straight back to work.
      const look = () => queueMicrotask(() => isSettled() && (unsubscribe(), resolve()));
      const unsubscribe = this.subscribe(({ type }) => (type === 'agent.ended' || type === 'run.paused') && look());
      look();
    });
  }

  receipt(agent: string): Receipt {
    return receiptOf(this.engine, agent);
  }

  changes(agent: string, subtree: boolean): Promise<ChangedFile[]> {
    return changedFiles(this.engine, agent, subtree);
  }

  /** Rejects with a `Refusal` when the run has no checkpoint. */
  checkpoint(): Promise<CheckpointView> {
    return viewCheckpoint(this.engine);
  }

  checkpointOutline(): Promise<CheckpointView<FileOutline>> {
    return outlineCheckpoint(this.engine);
  }

  /** Ends its requests and processes and lets go of it. An unfinished run can be resumed. */
  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  /** A step that fails skips no other, so nothing is left running or locked. The first failure is thrown at the end. */
  private async shutDown(): Promise<void> {
    const { engine } = this;
    const { ledger, paths } = engine;
    const { supervisor, shell, toolbox, worktrees } = this.services;
    const failures: unknown[] = [];
    const attempt = (...steps: (() => unknown)[]) =>
      Promise.all(steps.map((step) => new Promise((done) => done(step())).catch((error) => failures.push(error))));
    await attempt(
      () => supervisor.close(),
      () => shell.killAll(),
    );
    // A command that was starting just then has only now been listed.
    await attempt(
      () => shell.killAll(),
      () => toolbox.close(),
    );
    await attempt(() => undoingOver(engine));
    await attempt(() => worktrees.tidy());
    await attempt(() => ledger.close());
    await attempt(() => this.release());
    if (!isActive(agentOf(this.state, ROOT).status))
      await attempt(() => rm(paths.temp, { recursive: true, force: true }));
    if (failures.length > 0) throw failures[0];
  }
}
