import { useMemo, type KeyboardEvent } from 'react';
import type { Lane, RunOverview } from '../../src/protocol/dashboard/dashboard';
import { figuresOf } from '../../src/protocol/dashboard/timeline-figures';
import { Icon } from '../common/icon';
import { StatusIcon, type ShownStatus } from '../common/status-icon';
import { AgentDetails } from './agent-details';
import { Costs } from './costs';
import { Documents } from './documents/documents';
import { useHost, useSaved } from './host';
import { OrgChart } from './org-chart/org-chart';
import { Summary } from './summary';
import { teamOf } from './team';
import { Timeline } from './timeline/timeline';
import type { View } from './view';
import './app.css';

const TABS = { overview: 'Overview', documents: 'Design Documents' };
type Tab = keyof typeof TABS;

const RUN_STATUS: Record<RunOverview['status'], [ShownStatus, string]> = {
  running: ['working', 'Running'],
  paused: ['paused', 'Paused'],
  interrupted: ['paused', 'Interrupted'],
  done: ['done', 'Done'],
  blocked: ['blocked', 'Blocked'],
  failed: ['failed', 'Failed'],
  stopped: ['stopped', 'Stopped'],
  limit: ['limit', 'Ended at a limit'],
};

export function App() {
  const { run, lanes, documents, contents, problem } = useHost();
  const [tab, setTab] = useSaved<Tab>('tab', 'overview');
  return (
    <main>
      {run ? <Heading run={run} /> : <h1>{problem ? 'Swarm Dashboard' : 'Reading the run…'}</h1>}
      {problem && (
        <p className="problem" role="alert">
          <Icon name="error" className="bad" /> {problem}
        </p>
      )}
      {run && (
        <>
          <Tabs tab={tab} setTab={setTab} documents={documents.length} />
          <div role="tabpanel" id="panel" aria-labelledby={`tab-${tab}`}>
            {tab === 'overview' ? (
              <Overview run={run} lanes={lanes} />
            ) : (
              <Documents run={run.id} documents={documents} contents={contents} />
            )}
          </div>
        </>
      )}
    </main>
  );
}

function Heading({ run }: { run: RunOverview }) {
  const [icon, words] = RUN_STATUS[run.status];
  const started = new Date(run.startedAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  return (
    <header>
      <h1 title={run.goal}>{run.goal}</h1>
      <p className="run-status">
        <StatusIcon status={icon} />
        <span role="status">{words}</span>
        <span className="muted">Started {started}</span>
      </p>
    </header>
  );
}

function Tabs({ tab, setTab, documents }: { tab: Tab; setTab: (tab: Tab) => void; documents: number }) {
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key !== 'ArrowLeft' && key !== 'ArrowRight') return;
    const other = tab === 'overview' ? 'documents' : 'overview';
    setTab(other);
    document.getElementById(`tab-${other}`)?.focus();
  };
  return (
    <div role="tablist" aria-label="Dashboard" className="tabs" onKeyDown={onKeyDown}>
      {(Object.keys(TABS) as Tab[]).map((name) => (
        <button
          key={name}
          id={`tab-${name}`}
          role="tab"
          aria-selected={name === tab}
          aria-controls="panel"
          tabIndex={name === tab ? 0 : -1}
          onClick={() => setTab(name)}
        >
          {TABS[name]} {name === 'documents' && documents > 0 && <span className="badge">{documents}</span>}
        </button>
      ))}
    </div>
  );
}

function Overview({ run, lanes }: { run: RunOverview; lanes: ReadonlyMap<string, Lane> }) {
  const [selected, select] = useSaved<string | undefined>('selected', undefined);
  const team = useMemo(() => teamOf(lanes), [lanes]);
  const figures = useMemo(() => figuresOf(run, lanes), [run, lanes]);
  const critical = useMemo(() => new Set(run.path.map((step) => step.agent)), [run]);
  const view: View = { run, team, figures, critical, selected, select };
  return (
    <div onKeyDown={({ key }) => key === 'Escape' && select(undefined)}>
      <Summary view={view} />
      <Timeline view={view} />
      <OrgChart view={view} />
      <Costs view={view} />
      <AgentDetails view={view} />
    </div>
  );
}
