import type { AgentStatus, GroupSummary } from '../../../src/protocol/events';
import { describeProgress } from '../../../src/protocol/groups/group';
import { placeOf } from '../../../src/protocol/groups/grouped-tree';
import { agentOf } from '../../../src/protocol/state';
import { formatCost, formatTokens, totalTokens } from '../../../src/protocol/usage';
import { statusOfGroup } from '../../../src/protocol/views/activity';
import { plural } from '../../common/format';
import { Icon } from '../../common/icon';
import { Link } from '../../common/link';
import { StatusIcon } from '../../common/status-icon';
import { openFile } from '../actions';
import { Verdict } from '../checks/verdict';
import { select } from '../store';
import type { RunView } from '../view';

const ending = (status: AgentStatus) => (status === 'limit' ? 'reached its limit' : status);

/** A group's result, as its parent's log shows it. */
export function GroupSummaryView({ summary, run }: { summary: GroupSummary; run: RunView }) {
  const { name, progress, filesChanged, usage, tampering, doubtful, unmerged, short, reports } = summary;
  const { total, done, checked } = progress;
  const listed = short.flatMap(({ agent }) => agentOf(run, agent).group?.items ?? []).length;
  const warnings = [
    doubtful > 0 && `${plural(doubtful, 'agent')} finished with failing tests.`,
    unmerged > 0 && `The work of ${plural(unmerged, 'agent')} is not merged.`,
  ].filter(Boolean);
  const facts = [
    done > 0 && (checked > 0 ? `${checked} of ${done} checked` : 'None checked'),
    plural(filesChanged, 'file'),
    `${formatTokens(totalTokens(usage))} tokens`,
    formatCost(usage),
  ].filter(Boolean);

  return (
    <div className="letter group-summary">
      <div className="letter-head">
        <StatusIcon status={statusOfGroup(progress, tampering.length + doubtful)} />
        <p>
          <strong>{name}</strong>: {describeProgress(progress)}
        </p>
      </div>
      {tampering.length > 0 && <Verdict tampering={tampering} isDone={false} />}
      {warnings.length > 0 && (
        <div className="note warn">
          <Icon name="warning" />
          <p>{warnings.join(' ')}</p>
        </div>
      )}
      {short.map(({ agent, status, text }) => (
        <div key={agent} className="note">
          <StatusIcon status={status} />
          <div>
            <p>
              <Link onOpen={() => select(agent)}>{placeOf(agentOf(run, agent)).name}</Link> {ending(status)}
            </p>
            <p className="small muted">{text}</p>
          </div>
        </div>
      ))}
      {total - done > listed && <p className="note muted">{total - done - listed} more did not finish.</p>}
      <p className="small muted">{facts.join(' · ')}</p>
      {reports && (
        <div className="small">
          <Link onOpen={() => openFile(reports)}>All reports</Link>
        </div>
      )}
    </div>
  );
}
