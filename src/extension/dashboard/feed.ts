import { isRunOpen, JournalTail } from '../../engine/history';
import type { ToDashboard } from '../../protocol/dashboard/dashboard';
import { Timeline } from '../../protocol/dashboard/timeline';
import { codeOf, messageOf, Refusal } from '../../protocol/errors';
import { isActive, ROOT } from '../../protocol/state';
import type { Location } from '../../workspace/paths/storage';
import { Documents } from './documents';

/** How long a journal must be quiet before its lock is checked, which starts a process on macOS and Windows. */
const LOCK_CHECK_MS = 15_000;

/** What one dashboard is told about one run. It only reads, so the run may be anyone's, live or long over. */
export class DashboardFeed {
  readonly documents: Documents;
  private readonly timeline = new Timeline();
  private readonly tail: JournalTail;
  /** The last message of each type, as JSON. */
  private readonly sent = new Map<ToDashboard['type'], string>();
  private driven = false;
  private drivenCheckedAt = -Infinity;
  private problem?: string;

  constructor(
    private readonly location: Location,
    private readonly run: string,
  ) {
    this.tail = new JournalTail(location, run);
    this.documents = new Documents(location.folder, run);
  }

  /** One batch: what changed since the last, or with `fresh`, everything. Calls must not overlap. */
  async next(fresh: boolean, now = Date.now): Promise<ToDashboard[]> {
    if (fresh) this.sent.clear();
    // The fold cannot go on past an event that it could not take.
    this.problem ??= await this.catchUp(now).then(() => undefined, describeProblem);
    const messages: ToDashboard[] = [];
    if (this.timeline.state.agents.has(ROOT)) {
      const first = !this.sent.has('run');
      const run = this.timeline.overview(this.driven && !this.problem ? now() : undefined);
      messages.push({ type: 'run', run, lanes: this.timeline.takeLanes(first), fresh: first });
      messages.push({ type: 'documents', documents: await this.documents.list() });
    }
    if (this.problem) messages.push({ type: 'problem', message: this.problem });
    return messages.filter((message) => this.hasChanged(message));
  }

  private async catchUp(now: () => number): Promise<void> {
    const { grew } = await this.tail.read((event) => {
      this.timeline.apply(event);
      if (event.type === 'file.changed' || event.type === 'file.seen') this.documents.noteUsed(event.path);
    });
    const root = this.timeline.state.agents.get(ROOT);
    if (root && !isActive(root.status)) return;
    const known = this.drivenCheckedAt > -Infinity;
    if (known && !grew && now() - this.drivenCheckedAt < LOCK_CHECK_MS) return;
    this.driven = (known && grew) || isRunOpen(this.location, this.run);
    this.drivenCheckedAt = now();
    if (!root && !this.driven) throw new Refusal('This run ended before it had begun. Start it anew.');
  }

  private hasChanged(message: ToDashboard): boolean {
    const isRun = message.type === 'run';
    const json = JSON.stringify(isRun ? message.run : message);
    const repeated = this.sent.get(message.type) === json;
    this.sent.set(message.type, json);
    return !repeated || (isRun && message.lanes.length > 0);
  }
}

function describeProblem(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  if (codeOf(error) === 'ENOENT') return 'This run is no longer in the history.';
  return `This run's journal cannot be read: ${messageOf(error)}`;
}
