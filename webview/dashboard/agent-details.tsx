import { spansOf, timesOf } from '../../src/protocol/dashboard/timeline-spans';
import { formatCost, formatTokens, totalTokens } from '../../src/protocol/usage';
import { plural } from '../common/format';
import { IconButton } from '../common/icon';
import { Link } from '../common/link';
import { StatusIcon } from '../common/status-icon';
import { describeTimes, Swatch } from './bar';
import { tell } from './host';
import { fullName } from './team';
import type { View } from './view';
import { statusOf } from './words';

/** The selected agent in figures. It stays at the foot of the tab, in sight of wherever it was selected. */
export function AgentDetails({ view: { run, team, selected, select } }: { view: View }) {
  const [lane] = team.lineOf(selected);
  if (!lane) return null;
  const { id, usage, filesChanged } = lane;
  const status = statusOf(lane, run.status === 'interrupted');
  const facts = [
    status.words,
    lane.definition,
    lane.model,
    `${formatTokens(totalTokens(usage))} tokens`,
    formatCost(usage),
    team.sizeBelow(id) > 0 && `with its team: ${formatCost(lane.subtreeUsage)}`,
    filesChanged && `${plural(filesChanged, 'file')} changed`,
  ];
  return (
    <section className="details" aria-label="Selected agent">
      <div className="details-heading">
        <StatusIcon status={status.icon} />
        <strong className="clipped">{fullName(team, id)}</strong>
        <Link onOpen={() => tell({ type: 'showAgent', agent: id })}>Show conversation</Link>
        <IconButton icon="close" label="Close (Escape)" onClick={() => select(undefined)} />
      </div>
      <p className="muted">{facts.filter(Boolean).join(' · ')}</p>
      <p className="clipped" title={lane.task}>
        {lane.task}
      </p>
      <ul className="legend">
        {describeTimes(timesOf(spansOf(lane.marks, 0, run.elapsed))).map(({ phase, words }) => (
          <li key={phase}>
            <Swatch phase={phase} /> {words}
          </li>
        ))}
      </ul>
    </section>
  );
}
