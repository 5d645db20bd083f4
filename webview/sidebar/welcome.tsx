import type { Flow, Obstacle, Setup } from '../../src/protocol/views/sidebar';
import { Icon } from '../common/icon';
import { Link } from '../common/link';
import { Button } from '../toolkit';
import { runFlow } from './actions';
import './welcome.css';

const OBSTACLES: Record<Obstacle['kind'], { icon: string; title: string; text: string; step: string; flow: Flow }> = {
  noFolder: {
    icon: 'folder-opened',
    title: 'Open a folder first',
    text: 'Agents work on the files of a folder. An empty one is fine for a new project.',
    step: 'Open Folder',
    flow: 'openFolder',
  },
  untrusted: {
    icon: 'workspace-untrusted',
    title: 'This workspace is not trusted',
    text: 'Agents edit files and run commands, so Swarm works only in a workspace that you trust.',
    step: 'Manage Workspace Trust',
    flow: 'manageTrust',
  },
  noModel: {
    icon: 'sparkle',
    title: 'Choose a model',
    text: 'Use one from your editor, a provider that you have a key for, or a server on your own machine.',
    step: 'Set Up a Model',
    flow: 'setUpModel',
  },
  error: {
    icon: 'warning',
    title: 'Swarm cannot start',
    text: '',
    step: 'Open Configuration',
    flow: 'openConfiguration',
  },
};

export function Welcome({ setup: { obstacle, folderChoice } }: { setup: Setup }) {
  return (
    <section className="welcome">
      {obstacle ? <NextStep obstacle={obstacle} /> : <Introduction />}
      {folderChoice && (
        <p>
          Folder: <Link onOpen={() => runFlow('chooseFolder')}>{folderChoice}</Link>
        </p>
      )}
    </section>
  );
}

function NextStep({ obstacle }: { obstacle: Obstacle }) {
  const { icon, title, text, step, flow } = OBSTACLES[obstacle.kind];
  return (
    <>
      <Icon name={icon} className="welcome-icon" />
      <h1>{title}</h1>
      <p>{obstacle.kind === 'error' ? obstacle.message : text}</p>
      <Button onClick={() => runFlow(flow)}>{step}</Button>
      {obstacle.kind !== 'untrusted' && (
        <>
          <Button appearance="secondary" onClick={() => runFlow('watchDemo')}>
            Watch a Demo
          </Button>
          <p className="small">The demo is scripted and needs no key.</p>
        </>
      )}
    </>
  );
}

function Introduction() {
  return (
    <>
      <Icon name="type-hierarchy-sub" className="welcome-icon" />
      <h1>What should the team build?</h1>
      <p>State a goal. A coordinator splits it among leads and specialists, while you watch, steer and approve.</p>
      <p className="small">Type @ for an agent, / for a command, # for a file.</p>
      <div className="welcome-links">
        <Link onOpen={() => runFlow('watchDemo')}>Watch a demo</Link>
        <Link onOpen={() => runFlow('showHistory')}>Past runs</Link>
        <Link onOpen={() => runFlow('showAgents')}>Agents</Link>
      </div>
    </>
  );
}
