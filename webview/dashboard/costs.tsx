import { useState, type ReactNode } from 'react';
import { measureFor, usageOf } from '../../src/protocol/dashboard/timeline-figures';
import { formatCost, formatTokens, totalTokens, UPPER_BOUND_NOTE, type Usage } from '../../src/protocol/usage';
import { plural } from '../common/format';
import { Link } from '../common/link';
import { fullName } from './team';
import type { View } from './view';
import { formatShare } from './words';
import './costs.css';

const FIRST_ROWS = 8;
const MORE_ROWS = 25;

export function Costs({ view: { run, team, figures, select } }: { view: View }) {
  return (
    <div className="costs">
      <CostTable
        noun="agent"
        total={figures.usage}
        spenders={[...team.lanes.values()]}
        nameOf={(id) => (
          <Link title={fullName(team, id)} onOpen={() => select(id)}>
            {fullName(team, id)}
          </Link>
        )}
      />
      <CostTable
        noun="model"
        total={figures.usage}
        spenders={run.models.map(({ model, usage }) => ({ id: model, usage }))}
        nameOf={(id) => <span title={id}>{id}</span>}
      />
    </div>
  );
}

interface CostTableProps {
  noun: 'agent' | 'model';
  total: Usage;
  spenders: { id: string; usage: Usage }[];
  nameOf: (id: string) => ReactNode;
}

function CostTable({ noun, total, spenders, nameOf }: CostTableProps) {
  const [room, setRoom] = useState(FIRST_ROWS);
  const measure = measureFor(total);
  const sorted = spenders.toSorted((one, other) => measure.of(other.usage) - measure.of(one.usage));
  const rest = sorted.length > room + 1 ? sorted.splice(room) : [];
  const row = (key: string, name: ReactNode, usage: Usage) => (
    <tr key={key}>
      <th scope="row" className="clipped">
        {name}
      </th>
      <td>
        <span className="share">
          <span className="number">{formatShare(measure.of(usage), measure.of(total))}</span>
          <span className="meter" aria-hidden>
            <span style={{ width: `${(100 * measure.of(usage)) / (measure.of(total) || 1)}%` }} />
          </span>
        </span>
      </td>
      <td className="number" title={describeTokens(usage)}>
        {formatTokens(totalTokens(usage))}
      </td>
      <td className="number">{formatCost(usage).replace('cost ', '')}</td>
    </tr>
  );

  return (
    <section aria-labelledby={`by-${noun}`}>
      <h2 id={`by-${noun}`}>Cost by {noun}</h2>
      {totalTokens(total) === 0 ? (
        <p className="muted">No model has answered.</p>
      ) : (
        <table aria-labelledby={`by-${noun}`}>
          <thead className="muted">
            <tr>
              <th scope="col">{noun === 'agent' ? 'Agent' : 'Model'}</th>
              <th scope="col">Share of {measure.unit}</th>
              <th scope="col" className="number">
                Tokens
              </th>
              <th scope="col" className="number">
                Cost
              </th>
            </tr>
          </thead>
          <tbody>
            {sorted.map(({ id, usage }) => row(id, nameOf(id), usage))}
            {rest.length > 0 &&
              row(
                '',
                <button className="link" title="Show more" onClick={() => setRoom(room + MORE_ROWS)}>
                  {plural(rest.length, `more ${noun}`)}
                </button>,
                usageOf(rest),
              )}
          </tbody>
        </table>
      )}
      {noun === 'model' && total.isUpperBound && <p className="muted">{UPPER_BOUND_NOTE}</p>}
      {noun === 'model' && total.unpricedTokens > 0 && (
        <p className="muted">
          {formatTokens(total.unpricedTokens)} tokens have no known price, so shares are counted in tokens.
        </p>
      )}
    </section>
  );
}

function describeTokens({ inputTokens, cachedTokens, outputTokens }: Usage): string {
  return `${formatTokens(inputTokens)} in (${formatTokens(cachedTokens)} cached), ${formatTokens(outputTokens)} out`;
}
