import * as vscode from 'vscode';
import type { ReviewComment } from '../../protocol/changes/review';
import { Refusal } from '../../protocol/errors';
import { pathOf } from '../../protocol/state';
import { plural } from '../../protocol/views/format';
import { NothingToDo, withoutLinks } from '../commands';
import type { Session } from '../session';
import type { Documents } from './documents';
import { linesOf, sideOf } from './sides';

/** A comment that is not sent yet, as a reload brings it back. */
interface Draft {
  uri: string;
  run: string;
  comment: ReviewComment;
  /** The names of the agents that it is to go to. */
  recipients: string[];
}

/** The user's comments on diffs. They wait, each in a thread of its own, until they are sent together. */
export class Comments {
  private readonly controller = vscode.comments.createCommentController('swarm', 'Swarm');
  private readonly status = vscode.window.createStatusBarItem('swarm.review', vscode.StatusBarAlignment.Left);
  private readonly drafts = new Map<vscode.CommentThread, Draft>();
  private sending?: Promise<void>;

  constructor(
    private readonly session: Session,
    private readonly documents: Documents,
    private readonly storageKey: string,
  ) {
    session.context.subscriptions.push(this.controller, this.status);
    this.controller.options = { prompt: 'Comment', placeHolder: 'Goes to the agent that wrote these lines' };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => (sideOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : []),
    };
    this.status.name = 'Swarm Review';
    this.status.command = 'swarm.review.send';
    for (const draft of session.context.workspaceState.get<Draft[]>(storageKey, [])) {
      const range = new vscode.Range(draft.comment.first - 1, 0, draft.comment.last - 1, 0);
      this.show(this.controller.createCommentThread(vscode.Uri.parse(draft.uri), range, []), draft);
    }
    this.showCount();
  }

  async add({ thread, text }: vscode.CommentReply): Promise<void> {
    const side = sideOf(thread.uri);
    if (!side || !thread.range || !text.trim()) return;
    const run = this.documents.requireRun(side.run);
    const copy = this.documents.copiesOf(side)?.[side.side];
    if (!copy) throw new Refusal('This side of the diff has no lines of the run to comment on.');
    // A thread's range ends on its last line, wherever in the line that is.
    const lines = { ...linesOf(side.side, thread.range), last: thread.range.end.line + 1 };
    const comment = { path: side.file, copy, ...lines, text };
    const recipients = (await run.recipients(comment)).map((agent) => pathOf(run.state, agent));
    this.show(thread, { uri: thread.uri.toString(), run: run.id, comment, recipients });
    await this.save();
  }

  edit(thread: vscode.CommentThread): void {
    thread.comments = thread.comments.map((comment) => ({ ...comment, mode: vscode.CommentMode.Editing }));
  }

  /** VS Code hands over the edited comment alone, so each carries its thread. */
  async saveEdit({ thread, body }: vscode.Comment & { thread: vscode.CommentThread }): Promise<void> {
    const draft = this.drafts.get(thread);
    const text = typeof body === 'string' ? body : body.value;
    if (!draft || !text.trim()) return this.remove([thread]);
    this.show(thread, { ...draft, comment: { ...draft.comment, text } });
    await this.save();
  }

  async remove(threads: vscode.CommentThread[]): Promise<void> {
    for (const thread of threads) {
      this.drafts.delete(thread);
      thread.dispose();
    }
    await this.save();
  }

  discardAll(): Promise<void> {
    return this.remove([...this.drafts.keys()]);
  }

  /** A double click sends once. */
  send(): Promise<void> {
    return (this.sending ??= this.sendDrafts().finally(() => (this.sending = undefined)));
  }

  private async sendDrafts(): Promise<void> {
    const all = [...this.drafts];
    const [, first] = all.find(([, { run }]) => run === this.session.shown?.id) ?? all[0] ?? [];
    if (!first) throw new NothingToDo('There are no comments to send. Add them in the diff of a changed file.');
    if (first.run !== this.session.shown?.id) await this.session.reopen(first.run);
    const sent = all.filter(([, { run }]) => run === first.run);
    const run = this.documents.requireRun(first.run);
    const comments = sent.map(([, { comment }]) => comment);
    const readers = await Promise.all(comments.map((comment) => run.recipients(comment)));
    await run.send({ type: 'review', comments });
    await this.remove(sent.map(([thread]) => thread));
    const names = [...new Set(readers.flat())].map((agent) => pathOf(run.state, agent)).join(', ');
    void vscode.window.showInformationMessage(withoutLinks(`Sent ${counted(sent.length)} to ${names}.`));
  }

  private show(thread: vscode.CommentThread, draft: Draft): void {
    this.drafts.set(thread, draft);
    const comment = { body: draft.comment.text, mode: vscode.CommentMode.Preview, author: { name: 'You' } };
    thread.comments = [Object.assign(comment, { label: 'Pending', thread })];
    thread.label = `To ${draft.recipients.join(', ')}`;
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
  }

  private async save(): Promise<void> {
    this.showCount();
    const drafts = [...this.drafts.values()];
    await this.session.context.workspaceState.update(this.storageKey, drafts.length > 0 ? drafts : undefined);
  }

  private showCount(): void {
    const { size } = this.drafts;
    this.status.text = `$(send) Send ${counted(size)}`;
    if (size > 0) this.status.show();
    else this.status.hide();
    void vscode.commands.executeCommand('setContext', 'swarm.review.hasComments', size > 0);
  }
}

function counted(count: number): string {
  return plural(count, 'comment');
}
