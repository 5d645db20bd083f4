import { useDeferredValue, useEffect, useRef, useState, type KeyboardEvent } from 'react';
import { agentOf, isActive } from '../../../src/protocol/state';
import { LOG_PAGE } from '../../../src/protocol/views/sidebar';
import { IconButton } from '../../common/icon';
import { Markdown } from '../../common/markdown';
import { StatusIcon } from '../../common/status-icon';
import { openLink } from '../actions';
import { useNow } from '../parts/use-now';
import { ROW_HEIGHT, useRows } from '../parts/use-rows';
import { fetchPage, useStore } from '../store';
import { describeAgent, predecessorNames } from '../tree/activity';
import type { LogView, RunView } from '../view';
import { Entry } from './entry';
import { useFollowing } from './use-following';
import './conversation.css';

/** An agent's conversation. The scrollbar spans the whole log, and a page is fetched when it comes into view. */
export function Conversation({ run, log }: { run: RunView; log: LogView }) {
  // One row more, for what is happening now.
  const count = log.length + Number(isActive(agentOf(run, log.agent).status));
  const [scroller, list] = useRows(count, { initialOffset: log.length * ROW_HEIGHT });
  const { following, follow, onScroll } = useFollowing(scroller);
  const [unfolded, setUnfolded] = useState<ReadonlySet<number>>(new Set());
  const items = list.getVirtualItems();

  // Whoever sends a message wants to see it, and the reply.
  const sent = useStore((state) => state.sent);
  useEffect(() => follow(true), [sent, follow]);

  const asked = useRef(new Set<number>());
  const missing = items.find(({ index }) => index < log.length && !log.entries.has(index))?.index;
  useEffect(() => {
    if (missing === undefined) return;
    const before = (Math.floor(missing / LOG_PAGE) + 1) * LOG_PAGE;
    if (!asked.current.has(before)) void fetchPage(log.agent, before);
    asked.current.add(before);
  }, [missing, log.agent]);

  const toggle = (index: number) => {
    // Following would push what has just been unfolded out of view.
    follow(false);
    const row = scroller.current?.querySelector(`[data-index="${index}"]`);
    // Two frames later, the list has measured the unfolded row.
    requestAnimationFrame(() => requestAnimationFrame(() => row?.scrollIntoView({ block: 'nearest' })));
    setUnfolded(new Set(unfolded.has(index) ? [...unfolded].filter((other) => other !== index) : [...unfolded, index]));
  };
  const jump = (event: KeyboardEvent<HTMLElement>) => {
    if (event.key !== 'Home' && event.key !== 'End') return;
    event.preventDefault();
    follow(event.key === 'End');
    if (event.key === 'Home') event.currentTarget.scrollTo({ top: 0 });
  };

  return (
    <>
      <div
        ref={scroller}
        className="conversation"
        role="log"
        aria-label="Conversation"
        aria-live="off"
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={jump}
      >
        <div style={{ minHeight: list.getTotalSize(), paddingTop: items[0]?.start }}>
          {items.map(({ index }) => {
            const entry = log.entries.get(index);
            return (
              <div key={index} ref={list.measureElement} data-index={index} className="entry">
                {entry && (
                  <Entry
                    entry={entry}
                    run={run}
                    agent={log.agent}
                    open={unfolded.has(index)}
                    onToggle={() => toggle(index)}
                  />
                )}
                {index === log.length && <Present run={run} log={log} />}
              </div>
            );
          })}
        </div>
      </div>
      {!following && (
        <div className="to-end">
          <IconButton icon="arrow-down" label="Go to the end" onClick={() => follow(true)} />
        </div>
      )}
    </>
  );
}

function Present({ run, log }: { run: RunView; log: LogView }) {
  const agent = agentOf(run, log.agent);
  const now = useNow(agent.activity?.kind === 'delayed');
  // Typing and clicking go ahead of parsing a long reply again.
  const streamed = useDeferredValue(log.streamed);
  if (log.streamed) {
    return (
      <div className="said">
        <Markdown text={streamed} onLink={openLink} />
      </div>
    );
  }

  const asks = run.prompts.find((prompt) => prompt.agent === agent.id)?.kind;
  const { status, text } = describeAgent(agent, {
    asks,
    after: predecessorNames(run.agents, agent),
    paused: run.summary.pause !== undefined,
    now,
  });
  return (
    <div className="row muted">
      <StatusIcon status={status} />
      <span className="ellipsis">{text}</span>
    </div>
  );
}
