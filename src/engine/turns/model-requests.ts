import { ModelError } from '../../models/errors';
import type { ModelReply } from '../../models/models';
import { isOutside } from '../../models/outside-agents';
import type { ModelRequest } from '../../models/provider';
import { StepAbort } from '../../protocol/abort';
import { agentOf, ROOT } from '../../protocol/state';
import { showActivity, type AgentContext, type RunContext } from '../core/context';
import { CacheWarming, type Warming } from '../groups/cache-warming';
import { EarlierHistoryMasker } from './earlier-history';
import { isAbandoned, moveAgent, ModelChanged } from './model-switch';
import type { Spending } from './spending';

interface SendOptions {
  inputTokens: number;
  streams: boolean;
  warming?: Warming;
}

/** A run's requests to models. */
export class ModelRequests {
  /** Called when the user chooses a model. One subscription serves all, or every event would go to each request. */
  private readonly modelWatchers = new Set<() => void>();
  /** By agent, the omissions that its log has been told of. */
  private readonly noted = new Map<string, Set<string>>();
  private readonly earlierHistory = new EarlierHistoryMasker();
  private readonly cacheWarming = new CacheWarming();

  constructor(
    { ledger }: RunContext,
    private readonly spending: Spending,
  ) {
    ledger.subscribe((event) => {
      if (event.type === 'run.configured' && event.model) for (const watcher of this.modelWatchers) watcher();
    });
  }

  /**
   * Makes one request, which waits while the run is paused or at its cap. A failure that all would meet pauses the run.
   */
  async call(context: AgentContext, given: Omit<ModelRequest, 'model'>, options: SendOptions): Promise<ModelReply> {
    const { run, id, signal } = context;
    const { state, ledger, host } = run;
    const agent = agentOf(state, id);
    const request = this.earlierHistory.mask(context, given);
    // Providers route by this to a cache, and a group's short tasks gain most from the prefix that they share.
    const conversation = `${run.paths.id}/${agent.group?.id ?? id}`;
    const mayWait = request.tools.some(({ name }) => name === 'DelegateTask');

    for (;;) {
      if (state.summary.pause) showActivity(context, { kind: 'delayed', reason: 'paused' });
      await ledger.unpaused(signal);
      if (isAbandoned(state.summary, agent.model)) moveAgent(context, agent.model, state.summary.model);
      const { model } = agent;
      if (isOutside(model)) throw new ModelChanged();
      const isOutdated = () => agent.model !== model || isAbandoned(state.summary, model);
      const warming = agent.group && (await this.cacheWarming.enter(context, `${agent.group.id} ${model}`));
      try {
        await host.models.learn(model, signal);
        if (isOutdated()) continue;
        const reply = await this.send(
          context,
          { model, conversation, mayWait, ...request },
          { warming, ...options },
          isOutdated,
        );
        warming?.begun();
        this.spending.replied(id, reply.truncated);
        this.noteOnce(context, reply.omissions ?? []);
        return reply;
      } catch (error) {
        signal.throwIfAborted();
        if (isOutdated()) continue;
        if (!(error instanceof ModelError && error.pausesRun)) throw error;
        const { model: runModel } = state.summary;
        const fallback = error.kind === 'model' ? host.models.resolve(model, runModel, runModel).model : model;
        if (fallback !== model) moveAgent(context, model, fallback);
        else ledger.pause({ cause: 'provider', message: error.message, failure: error.kind, model });
      } finally {
        warming?.ended();
      }
    }
  }

  /**
   * Sends a request, and leaves any queue if the agent's model changes. An attempt under way is paid for, so it
   * finishes.
   */
  private async send(
    context: AgentContext,
    request: ModelRequest,
    { inputTokens, streams, warming }: SendOptions,
    isOutdated: () => boolean,
  ): Promise<ModelReply> {
    const { run, id } = context;
    const { ledger, host, state } = run;
    const { spending } = this;
    const step = new StepAbort(context.signal);
    const { signal } = step;
    let isUnderWay = false;
    let streamed = '';
    const leaveIfOutdated = () => !isUnderWay && isOutdated() && step.abort();
    this.modelWatchers.add(leaveIfOutdated);
    try {
      return await host.models.call(request, {
        signal,
        urgent: id === ROOT,
        onReplying: warming?.begun,
        onText(text) {
          if (!streams) return;
          streamed += text;
          ledger.stream({ type: 'text.streamed', agent: id, text });
        },
        onRestart() {
          streamed = '';
          ledger.stream({ type: 'text.streamed', agent: id, text: '', restart: true });
        },
        onDelay: (reason, until) => showActivity(context, { kind: 'delayed', reason, until }),
        admit() {
          // Prices load on first use, and are ready only by now.
          const worst = (rationed: boolean) =>
            host.models.mostUsage(request.model, inputTokens, { rationed, mayWait: request.mayWait });
          const wait =
            ledger.waitIfPaused(signal) ?? spending.reserve(id, { least: worst(true), most: worst(false) }, signal);
          isUnderWay = !wait;
          if (!wait) warming?.sent();
          const reason = state.summary.pause ? 'paused' : 'near the cap';
          showActivity(context, wait ? { kind: 'delayed', reason } : { kind: 'model' });
          return wait;
        },
        outputLimit: () => spending.outputLimit(id),
        onAttemptEnd(wasted) {
          if (wasted) ledger.emit({ type: 'agent.spent', agent: id, usage: wasted });
          spending.releaseSoon(id);
          isUnderWay = false;
          leaveIfOutdated();
        },
      });
    } catch (error) {
      if (context.signal.aborted) keepStreamed(context, streamed);
      throw error;
    } finally {
      this.modelWatchers.delete(leaveIfOutdated);
      step.release();
    }
  }

  private noteOnce({ run, id }: AgentContext, notes: string[]): void {
    for (const text of notes) {
      const known = this.noted.get(id) ?? new Set();
      if (!known.has(text)) run.ledger.emit({ type: 'agent.note', agent: id, text });
      this.noted.set(id, known.add(text));
    }
  }
}

/** Journals the text of a reply that was given up, so that what the user has seen of it stays. */
function keepStreamed({ run, id }: AgentContext, streamed: string): void {
  // The last word may be the start of a secret, which masking would not recognise.
  const text = run.secrets.hasShownTo(id) ? streamed.replace(/(?<!\S)\S+$/, '') : streamed;
  if (text.trim()) run.ledger.emit({ type: 'reply.aborted', agent: id, text: text.toWellFormed() });
}
