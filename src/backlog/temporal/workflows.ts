import {
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  defineUpdate,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { addUsage, noUsage, totalTokens, type Usage } from '../../protocol/usage';
import { FINISH, RUN_STAGE, SET_LIMITS, SPEND, STANDING, STOP } from './contract';
import type { Activities, Job, Ledger, FleetCaps, SpendingReport } from './contract';

// Temporal replays this file, so it must stay deterministic. It is a bundle of its own, which workers load.

/** Each attempt may spend money. */
const MOST_ATTEMPTS = 5;
/** Ends a workflow whose driver has not come back. */
const LONGEST_IDLE = '1 day';
/** Work that is nearer its merge goes first. */
const PRIORITIES: Record<string, number> = { check: 1, review: 2, qa: 2, fix: 2, implementation: 3, architecture: 4 };

/** One ticket. The driver's pipeline says which stage is next, as only it can read the tracker. */
export async function ticket(): Promise<void> {
  let isOver = false;
  let current: CancellationScope | undefined;
  setHandler(defineUpdate<string, [Job]>(RUN_STAGE), (job) => {
    const activities = proxyActivities<Activities>({
      summary: job.stage,
      startToCloseTimeout: '30 days',
      heartbeatTimeout: job.silenceSeconds * 1000,
      retry: { maximumAttempts: MOST_ATTEMPTS, maximumInterval: '10 seconds' },
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
      priority: { priorityKey: PRIORITIES[job.stage] ?? 5 },
    });
    isOver = false;
    // What a killed driver had asked for is no longer wanted.
    current?.cancel();
    current = new CancellationScope();
    return current.run(() => activities.stage(job));
  });
  setHandler(defineSignal(STOP), () => current?.cancel());
  setHandler(defineSignal(FINISH), () => void (isOver = true));
  do await condition(() => isOver && allHandlersFinished(), LONGEST_IDLE);
  while (!allHandlersFinished());
}

/** What a night has spent. Workers ask it before each request, so the caps hold even while the driver is down. */
export async function spending(ledger: Ledger = { runs: {} }): Promise<void> {
  let changes = 0;
  setHandler(defineSignal<[FleetCaps]>(SET_LIMITS), (limits) => {
    if (ledger.limits && ledger.limits.sessionKey !== limits.sessionKey) ledger.runs = {};
    ledger.limits = limits;
    changes++;
  });
  setHandler(defineSignal<[string, string, Usage]>(SPEND), (job, run, usage) => {
    if (totalTokens(usage) >= totalTokens(ledger.runs[run]?.usage ?? noUsage())) ledger.runs[run] = { job, usage };
    changes++;
  });
  setHandler(defineQuery<SpendingReport, [string]>(STANDING), (wanted) => {
    const runs = Object.entries(ledger.runs);
    return {
      limits: ledger.limits,
      total: runs.map(([, { usage }]) => usage).reduce(addUsage, noUsage()),
      own: Object.fromEntries(runs.flatMap(([run, { job, usage }]) => (job === wanted ? [[run, usage]] : []))),
    };
  });
  const isStopped = () => ledger.limits?.halt?.why === 'stopped';
  const isLong = () => workflowInfo().continueAsNewSuggested;
  for (let seen = -1; seen !== changes && !isStopped();) {
    if (isLong()) await continueAsNew<typeof spending>(ledger);
    seen = changes;
    await condition(() => isStopped() || isLong(), LONGEST_IDLE);
  }
}
