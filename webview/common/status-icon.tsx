import type { AgentStatus } from '../../src/protocol/events';
import { Icon } from './icon';

/** An agent's status, what holds up one that is working, or that one which is done left a command failing. */
export type ShownStatus = AgentStatus | 'attention' | 'delayed' | 'paused' | 'doubtful';

const ICONS: Record<ShownStatus, string> = {
  working: 'circle-filled',
  waiting: 'circle-large-outline',
  attention: 'bell-dot',
  delayed: 'watch',
  paused: 'debug-pause',
  done: 'pass',
  doubtful: 'warning',
  blocked: 'question',
  failed: 'error',
  stopped: 'circle-slash',
  limit: 'warning',
};

export function StatusIcon({ status }: { status: ShownStatus }) {
  return <Icon name={ICONS[status]} className={`status-icon status-${status}`} />;
}
