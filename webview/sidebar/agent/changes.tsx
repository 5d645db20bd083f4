import { useState } from 'react';
import { pathOf, type AgentState } from '../../../src/protocol/state';
import { Button } from '../../toolkit';
import { command } from '../actions';
import { request } from '../host';
import { Tabs } from '../parts/tabs';
import type { RunView } from '../view';
import { Checkpoint } from './checkpoint';
import { FileList } from './file-list';
import { useFetched } from './use-fetched';

type Scope = 'agent' | 'team' | 'run';

export function Changes({ run, agent }: { run: RunView; agent: AgentState }) {
  const leads = [...run.agents.values()].some(({ parent }) => parent === agent.id);
  const [scope, setScope] = useState<Scope>(leads ? 'team' : 'agent');
  const scopes: [Scope, string][] = [
    ['agent', 'This agent'],
    ['team', 'With its team'],
    ['run', 'Whole run'],
  ];
  return (
    <div className="changes">
      <Tabs
        label="Whose changes"
        className="scopes small"
        tabs={scopes.filter(([id]) => leads || id !== 'team')}
        current={scope}
        onChange={setScope}
      />
      {scope === 'run' ? (
        <Checkpoint run={run} />
      ) : (
        <Written key={scope} run={run} agent={agent} subtree={scope === 'team'} canUndo={scope === 'team' || !leads} />
      )}
    </div>
  );
}

/** What file tools wrote. An undo always covers an agent's whole subtree. */
function Written({
  run,
  agent,
  subtree,
  canUndo,
}: {
  run: RunView;
  agent: AgentState;
  subtree: boolean;
  canUndo: boolean;
}) {
  const { id, status, activity, subtreeUsage, undone } = agent;
  const undoneCount = [...run.agents.values()].filter((other) => other.undone).length;
  const version = JSON.stringify([status, activity, subtreeUsage, undoneCount]);
  const { value: files, error } = useFetched(() => request('listChanges', { agent: id, subtree }), version);
  if (!files) return <p className="explanation muted">{error}</p>;
  return (
    <>
      {files.length > 0 ? (
        <FileList files={files} folder={agent.workspace} title={pathOf(run, id)} />
      ) : (
        <p className="explanation muted">
          {undone ? 'These changes were undone.' : 'No files written. What commands changed is under Whole run.'}
        </p>
      )}
      {canUndo && (files.length > 0 || undone) && (
        <div className="buttons explanation">
          {files.length > 0 && (
            <Button
              appearance="secondary"
              title="Take these changes back, and keep everyone else’s"
              onClick={() => command({ type: 'undo', agent: id })}
            >
              Undo
            </Button>
          )}
          {undone && (
            <Button
              appearance="secondary"
              title="Put the undone changes back"
              onClick={() => command({ type: 'redo', agent: id })}
            >
              Redo
            </Button>
          )}
        </div>
      )}
    </>
  );
}
