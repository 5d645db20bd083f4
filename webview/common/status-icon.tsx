import type { AgentStatus } from '../../src/protocol/events';
import { Icon } from './icon';

/** An agent's status, or what holds up one that is working. */
export type ShownStatus = AgentStatus | 'attention' | 'delayed' | 'paused';

const ICONS: Record<ShownStatus, string> = {
  working: 'loading',
  waiting: 'circle-large-outline',
  attention: 'bell-dot',
  delayed: 'watch',
  paused: 'debug-pause',
  done: 'pass',
  blocked: 'question',
  failed: 'error',
  stopped: 'circle-slash',
  limit: 'warning',
};

export function StatusIcon({ status }: { status: ShownStatus }) {
  return <Icon name={ICONS[status]} className={`status-icon status-${status}`} />;
}
