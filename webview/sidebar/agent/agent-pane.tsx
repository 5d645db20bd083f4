import { useState } from 'react';
import { agentOf, pathOf } from '../../../src/protocol/state';
import { IconButton } from '../../common/icon';
import { Attempts, attemptsAround } from '../checks/attempts';
import { focusOn } from '../focus';
import { Tabs } from '../parts/tabs';
import { attempt, openInEditor, useIsPending, useStore } from '../store';
import { AgentName } from '../tree/agent-name';
import type { RunView } from '../view';
import { Changes } from './changes';
import { Conversation } from './conversation';
import { Facts } from './facts';
import './agent-pane.css';

type Tab = 'log' | 'changes' | 'attempts' | 'info';
const TABS: [Tab, string][] = [
  ['log', 'Log'],
  ['changes', 'Changes'],
  ['attempts', 'Attempts'],
  ['info', 'Info'],
];

/** The pane that shows the selected agent. */
export function AgentPane({ run }: { run: RunView }) {
  const selected = useStore((state) => state.selected);
  const log = useStore((state) => state.log);
  const isOpening = useIsPending(({ method }) => method === 'openConversation');
  const [wanted, setTab] = useState<Tab>('log');
  const agent = agentOf(run, selected);
  const attempts = attemptsAround(run, agent);
  const tabs = TABS.filter(([id]) => id !== 'attempts' || attempts.length > 0);
  const tab = tabs.some(([id]) => id === wanted) ? wanted : 'log';
  const path = pathOf(run, selected);
  return (
    <section
      className="agent-pane"
      aria-labelledby="agent-path"
      onKeyDown={({ key }) => key === 'Escape' && focusOn('tree')}
    >
      <div className="pane-title">
        <h2 id="agent-path" aria-label={path} title={path}>
          <span className="ellipsis muted">{path.slice(0, -agent.name.length)}</span>
          <AgentName name={agent.name} parent={agent.parent} />
        </h2>
        {run.definitions.some(({ name }) => name === agent.definition) && (
          <IconButton
            icon="save"
            label="Save as agent file"
            onClick={() => void attempt('saveAgent', { name: agent.definition })}
          />
        )}
        <Tabs label="Views of the agent" className="pane-tabs" tabs={tabs} current={tab} onChange={setTab} />
        <IconButton
          icon="link-external"
          label="Open the conversation in the editor"
          busy={isOpening}
          onClick={() => openInEditor(selected)}
        />
      </div>
      <div className="pane-body" role="tabpanel" aria-labelledby="agent-path">
        {tab === 'log' && log?.agent === selected && <Conversation key={selected} run={run} log={log} />}
        {tab === 'changes' && <Changes key={selected} run={run} agent={agent} />}
        {tab === 'attempts' && <Attempts key={attempts.map(({ id }) => id).join()} run={run} attempts={attempts} />}
        {tab === 'info' && <Facts agent={agent} />}
      </div>
    </section>
  );
}
