import type { EndStatus, Mail } from '../../../src/protocol/events';
import { nothingDone } from '../../../src/protocol/receipt';
import { ROOT } from '../../../src/protocol/state';
import type { HookOutcome } from '../../../src/protocol/tools/hooks';
import type { SentEntry } from '../../../src/protocol/views/sidebar';
import { Icon } from '../../common/icon';
import { Link } from '../../common/link';
import { Markdown } from '../../common/markdown';
import { StatusIcon } from '../../common/status-icon';
import { openFile, openLink } from '../actions';
import { CommitActions } from '../commit/commit-actions';
import { select } from '../store';
import { ENDINGS } from '../../../src/protocol/views/activity';
import { Checklist } from './checklist';
import type { EntryContext } from './fold';
import { GroupSummaryView } from './group-summary';
import { ReceiptView } from './receipt';
import { ToolCallView } from './tool-call';

export function Entry({ entry, ...context }: { entry: SentEntry } & EntryContext) {
  switch (entry.kind) {
    case 'text':
      return (
        <div className="said">
          <Markdown text={entry.text} onLink={openLink} />
          {entry.aborted && <p className="small muted">The reply was cut off here.</p>}
        </div>
      );
    case 'tool':
      if (entry.result?.todos) return <Checklist todos={entry.result.todos} {...context} />;
      return <ToolCallView call={entry.call} result={entry.result} hasImages={entry.hasImages} {...context} />;
    case 'note':
      return entry.hook ? <HookNote text={entry.text} outcome={entry.hook} /> : <Note text={entry.text} />;
    case 'mail':
      return (
        <>
          <Letter mail={entry.mail} {...context} />
          {entry.queued && (
            <p className="queued small muted">
              <Icon name="clockface" /> Queued, not read yet
            </p>
          )}
        </>
      );
    case 'end': {
      const shortfall = context.agent === ROOT && nothingDone(entry.receipt);
      return (
        <div className="letter">
          <div className="letter-head">
            <StatusIcon status={entry.status} />
            <strong className="sentence">{ENDINGS[entry.status]}</strong>
          </div>
          {entry.text && <Markdown text={entry.text} onLink={openLink} />}
          {shortfall && <Note text={shortfall} />}
          <ReceiptView receipt={entry.receipt} status={entry.status} {...context} />
          {context.agent === ROOT && <CommitActions run={context.run} at={entry.at} />}
        </div>
      );
    }
  }
}

function Note({ text }: { text: string }) {
  return (
    <div className="note small muted">
      <Icon name="info" />
      <p>{text}</p>
    </div>
  );
}

function HookNote({ text, outcome }: { text: string; outcome: HookOutcome }) {
  const needsNotice = ['blocked', 'failed', 'skipped'].includes(outcome);
  return (
    <div className={`note hook small ${needsNotice ? 'warn' : 'muted'}`}>
      <Icon name={needsNotice ? 'warning' : 'zap'} />
      <p>{text}</p>
    </div>
  );
}

/** The engine lists attachments under the text, one a line. */
function FromUser({ text }: { text: string }) {
  const [said = '', ...attached] = text.split('\nAttached, for Read: ');
  return (
    <div className="from-user">
      {said.trimEnd()}
      {attached.map((file, index) => (
        <div key={index} className="small">
          <Link title={file} onOpen={() => openFile(file)}>
            {file.split(/[/\\]/).at(-1)}
          </Link>
        </div>
      ))}
    </div>
  );
}

function Letter({ mail, ...context }: { mail: Mail } & EntryContext) {
  if (mail.group) return <GroupSummaryView summary={mail.group} run={context.run} />;
  if (mail.from === 'swarm') return <Note text={mail.text} />;
  if (mail.from === 'user') return <FromUser text={mail.text} />;
  const sender = <Link onOpen={() => select(mail.from)}>{context.run.agents.get(mail.from)?.name ?? mail.from}</Link>;
  const ended = (status: EndStatus) => (
    <>
      <StatusIcon status={status} />
      <span>
        {sender} {status === 'done' || status === 'blocked' ? 'is ' : ''}
        {ENDINGS[status]}
      </span>
    </>
  );
  return (
    <div className="letter">
      <div className="letter-head">
        {mail.status ? (
          ended(mail.status)
        ) : (
          <>
            <Icon name={mail.kind === 'task' ? 'checklist' : 'mail'} />
            <span>
              {mail.kind === 'task' ? 'Task' : 'Message'} from {sender}
            </span>
          </>
        )}
      </div>
      <Markdown text={mail.text} onLink={openLink} />
      {mail.receipt && <ReceiptView receipt={mail.receipt} status={mail.status} {...context} agent={mail.from} />}
    </div>
  );
}
