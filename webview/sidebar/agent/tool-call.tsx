import { useMemo } from 'react';
import type { ToolCall } from '../../../src/protocol/conversation';
import type { ToolResult } from '../../../src/protocol/events';
import { describeCall } from '../../../src/protocol/tools/describe-call';
import { OUTCOME_LABELS } from '../../../src/protocol/tools/outcome';
import { plural } from '../../common/format';
import { Link } from '../../common/link';
import { Markdown } from '../../common/markdown';
import { openFile, openLink } from '../actions';
import { request } from '../host';
import { Diff, ExactText, LineCounts, Output } from '../parts/code';
import { attempt, select } from '../store';
import { AgentName } from '../tree/agent-name';
import { FoldRow, type EntryContext } from './fold';
import { Exit } from './receipt';
import { useFetched } from './use-fetched';

const LONGEST_SUBJECT = 200;

export function ToolCallView({
  call,
  result,
  hasImages,
  agent,
  run,
  open,
  onToggle,
}: { call: ToolCall; result?: ToolResult; hasImages?: boolean } & EntryContext) {
  const { tool, title, subject, prose, file, input } = useMemo(() => describeCall(call), [call]);
  const child = result?.child === undefined ? undefined : run.agents.get(result.child);
  const short = subject.slice(0, LONGEST_SUBJECT);
  const canSave = tool === 'DefineSubagent' && run.definitions.some(({ name }) => name === subject);

  const target = () => {
    if (child?.group) return `${child.group.name}, ${plural(child.group.size, 'agent')}`;
    if (child)
      return (
        <Link onOpen={() => select(child.id)}>
          <AgentName name={child.name} parent={child.parent} />
        </Link>
      );
    if (!file) return tool === 'Bash' ? <code>{short}</code> : short;
    return <Link onOpen={() => openFile(result?.path ?? file)}>{file.split(/[/\\]/).at(-1)}</Link>;
  };
  return (
    <>
      <FoldRow title={title} open={open} onToggle={onToggle}>
        <span className="ellipsis grow muted" title={short}>
          {target()}
        </span>
        {result && <Outcome result={result} />}
      </FoldRow>
      {hasImages && (open || tool === 'Browser') && (
        <ResultImages
          agent={agent}
          callId={call.id}
          label={tool === 'Browser' ? 'Screenshot of the page' : 'Image from the result'}
        />
      )}
      {open && (
        <div className="unfolded">
          {result?.change ? (
            <Diff diff={result.change.diff} />
          ) : (
            <>
              {input && <ExactText label="Input" text={tool === 'Bash' ? subject : input} />}
              {prose && <Markdown text={prose} onLink={openLink} />}
              {result && <Output label="Result" text={result.text} />}
            </>
          )}
          {canSave && <Link onOpen={() => void attempt('saveAgent', { name: subject })}>Save as agent file</Link>}
        </div>
      )}
    </>
  );
}

function Outcome({ result: { change, command, isError, outcome } }: { result: ToolResult }) {
  if (outcome) {
    const title = outcome === 'held' ? 'Held back, so that the agent reads your message first' : undefined;
    return (
      <span className="small muted" title={title}>
        {OUTCOME_LABELS[outcome]}
      </span>
    );
  }
  if (command) return <Exit command={command} />;
  if (isError) return <span className="small bad">failed</span>;
  return change ? <LineCounts {...change} /> : null;
}

/** The images of a call's result. They travel only when their row is drawn. */
function ResultImages({ agent, callId, label }: { agent: string; callId: string; label: string }) {
  const { value: images = [] } = useFetched(() => request('resultImages', { agent, callId }), callId);
  return (
    <div className="result-images">
      {images.map(({ mediaType, base64 }, index) => (
        <img key={index} src={`data:${mediaType};base64,${base64}`} alt={label} />
      ))}
    </div>
  );
}
