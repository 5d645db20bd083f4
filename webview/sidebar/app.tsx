import { useEffect } from 'react';
import { ErrorBoundary } from '../common/error-boundary';
import { IconButton } from '../common/icon';
import { AgentPane } from './agent/agent-pane';
import { Cards } from './cards/cards';
import { RepositoryCard } from './cards/repository-card';
import { Composer } from './composer/composer';
import { placeFocus } from './focus';
import { PauseBanner } from './header/pause-banner';
import { DemoBanner, RunHeader } from './header/run-header';
import { Banner } from './parts/banner';
import { Processes } from './processes';
import { update, useStore } from './store';
import { Team } from './tree/team';
import type { RunView } from './view';
import { Welcome } from './welcome';
import './app.css';

const BROKEN = (
  <Banner tone="error" text="Swarm could not draw this run. It goes on regardless: Swarm: Stop All still ends it." />
);

export function App() {
  const setup = useStore((state) => state.setup);
  const run = useStore((state) => state.run);
  useEffect(placeFocus);
  useEffect(() => {
    const onFocus = () => requestAnimationFrame(placeFocus);
    window.addEventListener('focus', onFocus);
    return () => window.removeEventListener('focus', onFocus);
  }, []);
  if (!setup || run === undefined) return <Loading />;
  const canCompose = run !== null || !setup.obstacle || setup.obstacle.kind === 'noModel';
  const repositoryCard = setup.unaccepted && !run?.demo && <RepositoryCard {...setup.unaccepted} />;
  return (
    <main className="app">
      {repositoryCard}
      {run ? (
        <ErrorBoundary key={run.summary.id} fallback={BROKEN}>
          <Run run={run} />
        </ErrorBoundary>
      ) : (
        <Welcome setup={setup} />
      )}
      <Refusal />
      {canCompose && <Composer setup={setup} />}
    </main>
  );
}

function Run({ run }: { run: RunView }) {
  return (
    <>
      {run.demo && <DemoBanner />}
      <RunHeader run={run} />
      <PauseBanner run={run} />
      <Cards run={run} />
      <Team run={run} />
      <Processes run={run} />
      <AgentPane run={run} />
    </>
  );
}

function Loading() {
  const refused = useStore((state) => state.refusal !== undefined);
  if (refused) return <Refusal />;
  return (
    <p className="row muted loading" role="status">
      Loading…
    </p>
  );
}

function Refusal() {
  const refusal = useStore((state) => state.refusal);
  if (!refusal) return null;
  const dismiss = <IconButton icon="close" label="Dismiss" onClick={() => update({ refusal: undefined })} />;
  return <Banner tone="error" text={refusal} corner={dismiss} />;
}
