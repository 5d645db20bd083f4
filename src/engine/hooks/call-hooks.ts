import { isDeepStrictEqual } from 'node:util';
import type { Hook } from '../../definitions/hooks/hook';
import { matches } from '../../definitions/hooks/matcher';
import { subjectOf } from '../../definitions/rules/tool-spellings';
import { findRule } from '../../permissions/match';
import { messageOf, Refusal } from '../../protocol/errors';
import type { ToolResult } from '../../protocol/events';
import { joinSections } from '../../protocol/text';
import type { HookEvent } from '../../protocol/tools/hooks';
import { CallPrevented } from '../../protocol/tools/outcome';
import type { ToolContext } from '../../tools/context';
import type { PreparedCall, Tool } from '../../tools/tool';
import { displayPath } from '../../workspace/paths/paths';
import type { HookVerdict } from '../approvals/authorize';
import { policyOf } from '../approvals/policy';
import type { AgentContext } from '../core/context';
import { waitIfPaused } from '../core/pause';
import { holdForMessage } from '../mail/holds';
import { sendNotice } from '../mail/mail';
import { responseOf, viewsOf, type CallView } from './call-views';
import type { Answered, HookRunner, Invocation } from './runner';

type OnView = Invocation & { view: CallView };
type Answer = Answered<OnView>;

/** The hooks around one tool call. */
export class CallHooks implements HookVerdict {
  ask?: string;
  allows = false;
  private views: CallView[] = [];
  private rewritten?: string;

  constructor(
    private readonly runner: HookRunner,
    private readonly context: AgentContext,
    private readonly call: { id: string; tool: Tool; tools: ToolContext },
  ) {}

  /** Runs the `PreToolUse` hooks, and returns the call as they leave it. Throws if one refuses it. */
  async before(input: unknown, prepared: PreparedCall): Promise<{ input: unknown; prepared: PreparedCall }> {
    const { tool, tools } = this.call;
    this.views = await viewsOf(tool, input, prepared, tools);
    const invocations = this.invocations('PreToolUse');
    if (invocations.length === 0) return { input, prepared };
    await waitIfPaused(this.context);
    if (!prepared.repeatable) holdForMessage(this.context);
    const answers = await this.guard(invocations);
    this.ask = this.questionIn(answers);

    const rewrite = answers.findLast((answer) => changesIn(answer));
    const changes = rewrite && changesIn(rewrite);
    if (!changes) {
      this.allows = this.areAllAllowed(answers);
      return { input, prepared };
    }
    if (!rewrite.view.rewrite) {
      const advice = 'Change one file at a time, with Edit or Write.';
      throw new Refusal(
        `Nothing was done: a hook rewrites changes to ${rewrite.target}, and cannot in this call. ${advice}`,
      );
    }
    const updated = rewrite.view.rewrite(changes);
    const again = await tool.prepare(updated, tools);
    this.views = await viewsOf(tool, updated, again, tools);
    this.rewritten = `A hook changed this call to use ${JSON.stringify(changes).slice(0, 2000).toWellFormed()}`;
    // The other guards have only seen the call as it was.
    const others = this.invocations('PreToolUse').filter(
      ({ hook }) => !hook.background && !answers.some((one) => one.hook.command === hook.command && changesIn(one)),
    );
    const question = this.questionIn(await this.guard(others));
    this.ask ??= question;
    this.allows = rewrite.decision === 'allow' && !rewrite.view.isIncidental;
    return { input: updated, prepared: again };
  }

  /** Runs the `PermissionRequest` hooks for a call that is about to ask. */
  async onRequest(): Promise<boolean> {
    const invocations = this.invocations('PermissionRequest');
    if (invocations.length === 0) return false;
    await waitIfPaused(this.context);
    const answers = await this.guard(invocations);
    // An approval of some other input is none of this one.
    return !this.questionIn(answers) && !answers.some(changesIn) && this.areAllAllowed(answers);
  }

  /** Runs the hooks that follow a call, and returns its result with what they say. */
  async after(result: ToolResult): Promise<ToolResult> {
    const { run, id, signal } = this.context;
    const masked = { ...result, text: run.secrets.mask(result.text, id) };
    const invocations = result.isError
      ? this.invocations('PostToolUseFailure', () => ({ error: masked.text, is_interrupt: false }))
      : this.invocations('PostToolUse', (view) => ({ tool_response: responseOf(view, masked) }));
    let answers: Answer[];
    try {
      answers = await this.runner.runAll(this.context, invocations);
      this.runner.obeyStop(this.context, answers);
    } catch (error) {
      if (!signal.aborted) throw error;
      // The call has had its effect. Its text is kept back, since a hook may have been about to redact it.
      return { ...result, images: undefined, text: 'The call ran, but the hooks that follow it were stopped.' };
    }
    const said = answers.flatMap(({ hook, decision, reason = 'It gave no reason.', context }) =>
      [decision === 'block' && reason, context].flatMap((text) => (text ? `A ${hook.event} hook says:\n${text}` : [])),
    );
    const text = answers.findLast(({ updatedOutput }) => updatedOutput !== undefined)?.updatedOutput ?? result.text;
    return said.length > 0 || this.rewritten || text !== result.text
      ? { ...result, text: joinSections([text, this.rewritten, ...new Set(said)]) }
      : result;
  }

  /** `after` for a call that has thrown. Returns the error to throw in its place. */
  async afterError(error: unknown): Promise<unknown> {
    if (error instanceof CallPrevented || this.context.signal.aborted) return error;
    return new Refusal((await this.after({ text: messageOf(error), isError: true })).text);
  }

  private async guard(invocations: OnView[]): Promise<Answer[]> {
    const { run, id } = this.context;
    const answers = await this.runner.runAll(this.context, invocations);
    this.runner.obeyStop(this.context, answers);
    for (const { context, hook } of answers) if (context) sendNotice(run, id, `A ${hook.event} hook says:\n${context}`);
    const blocks = answers.filter(({ decision }) => decision === 'block');
    if (blocks.length === 0) return answers;
    const reasons = new Set(blocks.map(({ reason = 'It gave no reason.' }) => reason));
    throw new CallPrevented('denied', `A hook blocked this call. ${[...reasons].join('\n')}`);
  }

  /** Why the user must be asked, whatever the mode and rules. */
  private questionIn(answers: Answer[]): string | undefined {
    const asking = answers.find(({ decision }) => decision === 'ask');
    if (asking) return joinSections(['A hook wants you to decide.', asking.reason], ' ');
    // A guard of everything does not stop agents from waiting, reporting and writing to each other.
    const unrun = answers.find(
      ({ skipped, hook, view }) => skipped && (view.accesses.length > 0 || !matches(hook.matcher, 'any tool')),
    );
    if (!unrun) return undefined;
    const file = displayPath(this.context.run.host.folder, unrun.hook.path);
    return `A hook in ${file} guards this call, but ${unrun.skipped}.`;
  }

  private areAllAllowed(answers: Answer[]): boolean {
    const own = this.views.filter(({ isIncidental }) => !isIncidental);
    return own.length > 0 && own.every((view) => answers.some((one) => one.view === view && one.decision === 'allow'));
  }

  private invocations(event: HookEvent, more?: (view: CallView) => object): OnView[] {
    // Afterwards, hooks hear only of what surely happened. A line may not have written a file that it names.
    const views = more ? this.views.filter(({ isIncidental, rewrite }) => !isIncidental || rewrite) : this.views;
    return this.runner.hooksFor(this.context.id, event).flatMap((hook) =>
      views.flatMap((view): OnView[] => {
        const name = view.names.find((one) => matches(hook.matcher, one));
        if (!name || !this.meetsCondition(hook, view)) return [];
        const { input, file, cwd } = view;
        const fields = {
          tool_name: name,
          tool_input: input,
          tool_use_id: this.call.id,
          ...(cwd && { cwd }),
          ...more?.(view),
        };
        const target = file ? `${name} ${displayPath(this.call.tools.workspace, file)}` : name;
        return [{ hook, view, fields, target }];
      }),
    );
  }

  private meetsCondition({ condition }: Hook, { accesses, names }: CallView): boolean {
    if (!condition) return true;
    const isAbout = (subject: string) => names.some((name) => subjectOf(name) === subject);
    if (condition.some(({ subject, pattern }) => pattern === '*' && isAbout(subject))) return true;
    const { places } = policyOf(this.context.run, this.context.id);
    // A command that cannot be understood may be any command.
    const mayBeAny = condition.some(({ subject }) => subject === 'bash');
    return accesses.some(
      (access) => (mayBeAny && access.kind === 'bash' && !access.understood) || findRule(condition, access, places),
    );
  }
}

/** The fields that a hook's `updatedInput` really changes. Many hooks return the input as it was. */
function changesIn({ updatedInput = {}, view }: Answer): Record<string, unknown> | undefined {
  const changed = Object.entries(updatedInput).filter(([key, value]) => !isDeepStrictEqual(value, view.input[key]));
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}
