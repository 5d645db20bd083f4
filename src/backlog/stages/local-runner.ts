import type { Repository } from '../git/repository';
import type { AgentSetting } from './agent-run';
import { AgentStage } from './agent-stage';
import { runCheck } from './check';
import type {
  AgentReport,
  AgentRequest,
  CheckReport,
  CheckRequest,
  StageReport,
  StageRequest,
  StageRunner,
} from './request';

/** Runs stages in this process, each in a checkout of its own. */
export function localRunner(repository: Repository, setting: AgentSetting): StageRunner {
  function run(request: AgentRequest, signal: AbortSignal): Promise<AgentReport>;
  function run(request: CheckRequest, signal: AbortSignal): Promise<CheckReport>;
  function run(request: StageRequest, signal: AbortSignal): Promise<StageReport> {
    return request.kind === 'check'
      ? runCheck(repository, setting.host, request, signal)
      : new AgentStage(repository, setting, request, signal).run();
  }
  return run;
}
