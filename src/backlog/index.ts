// The backlog's one entry. A host works through `Backlog`, and uses the rest to show tickets and explain errors.

export { activityFile, runningElsewhere, stopElsewhere } from './session/activity';
export { capsOf } from './session/spending';
export { Backlog, type BacklogOptions } from './backlog';
export { freshStartTopic, type Offer } from './conversation';
export { Halt } from './core/halt';
export { CannotStart, SetupProblem, type SetupKind } from './core/setup-problem';
export type { Person, Question, Watcher } from './core/user';
export { findPullRequests, gitHubRepositoryAt } from './git/pull-requests';
export { digestFile } from './pipeline/digest';
export { movesAgain } from './stages/agent-run';
export type {
  AgentReport,
  AgentRequest,
  BuildRequest,
  CheckFailure,
  CheckReport,
  CheckRequest,
  StageReport,
  StageRequest,
  StageRunner,
} from './stages/request';
export { UnreadableTicket, type TicketProblem } from './tickets/board';
export { overview, STATUSES, type Reading, type Status, type TicketView } from './tickets/overview';
export { describeLostBlockers, describeProposal } from './tickets/proposals';
export { summaryOf, type TicketRecord } from './tickets/records';
export { tokenFor, TRACKER_TOKENS } from './trackers/tokens';
export { AccessDenied, Outage } from './trackers/tracker';

// Temporal's packages are optional, so what needs them loads on demand.
export const loadTemporalDriver = () => import('./temporal/driver');
export const loadTemporalWorker = () => import('./temporal/worker');
