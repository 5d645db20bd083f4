import { useCallback, useEffect } from 'react';
import type { DocumentContent, DocumentEntry } from '../../../src/protocol/dashboard/dashboard';
import { Icon } from '../../common/icon';
import { Link } from '../../common/link';
import { linkTarget } from '../../common/link-target';
import { Markdown } from '../../common/markdown';
import { treeKeys } from '../../common/tree-keys';
import { tell, useSaved } from '../host';
import { Diagram } from './diagram';
import './documents.css';

interface Props {
  run: string;
  documents: DocumentEntry[];
  contents: ReadonlyMap<string, DocumentContent>;
}

export function Documents({ run, documents, contents }: Props) {
  const [chosen, choose] = useSaved('document', '');
  const { name, version } = documents.find((entry) => entry.name === chosen) ?? documents[0] ?? {};
  useEffect(() => {
    if (name) tell({ type: 'readDocument', name });
  }, [name, version]);

  const onLink = useCallback(
    (href: string) => {
      const target = linkTarget(href);
      if (!target || !name) return;
      if ('url' in target) return tell({ type: 'openUrl', url: target.url });
      const linked = documents.find((entry) => entry.name === resolve(name, target.path));
      if (linked) choose(linked.name);
      else tell({ type: 'openFile', from: name, ...target });
    },
    [name, documents, choose],
  );

  if (!name) {
    return (
      <p className="muted no-documents">
        This run has no design documents. Those that its coordinator and leads write in <code>.swarm/artifacts</code>{' '}
        appear here.
      </p>
    );
  }
  const shortName = (full: string) => (full.startsWith(`${run}/`) ? full.slice(run.length + 1) : full);
  const idOf = (full: string) => `document-${documents.findIndex((entry) => entry.name === full)}`;
  const edit = (full: string) => tell({ type: 'editDocument', name: full });
  const moveTo = (full: string) => {
    choose(full);
    document.getElementById(idOf(full))?.scrollIntoView({ block: 'nearest' });
  };
  const items = documents.map((entry) => ({ id: entry.name }));
  const content = contents.get(name);
  return (
    <div className="documents">
      <div
        role="listbox"
        aria-label="Design documents"
        tabIndex={0}
        aria-activedescendant={idOf(name)}
        onKeyDown={treeKeys(items, name, { moveTo, activate: edit })}
      >
        {items.map(({ id }) => (
          <div key={id} id={idOf(id)} role="option" aria-selected={id === name} title={id} onClick={() => choose(id)}>
            <Icon name={MARKDOWN.test(id) ? 'markdown' : DIAGRAM.test(id) ? 'type-hierarchy' : 'file'} />
            <span className="clipped">{shortName(id)}</span>
          </div>
        ))}
      </div>
      <article key={name} aria-label={shortName(name)}>
        <p className="document-heading">
          <span className="clipped muted">.swarm/artifacts/{name}</span>
          <Link onOpen={() => edit(name)}>Open in editor</Link>
        </p>
        {content && <Content content={content} onLink={onLink} />}
      </article>
    </div>
  );
}

const MARKDOWN = /\.(md|markdown)$/i;
const DIAGRAM = /\.(mmd|mermaid)$/i;

function Content({ content, onLink }: { content: DocumentContent; onLink: (href: string) => void }) {
  if ('problem' in content) return <p>{content.problem}</p>;
  const { name, text } = content;
  if (!text.trim()) return <p className="muted">This document is empty.</p>;
  if (MARKDOWN.test(name)) return <Markdown text={text} onLink={onLink} renderFence={renderFence} />;
  return DIAGRAM.test(name) ? <Diagram source={text} /> : <pre>{text}</pre>;
}

function renderFence(language: string, code: string) {
  return language.toLowerCase() === 'mermaid' ? <Diagram source={code} /> : undefined;
}

/** The name of the document that a link would lead to, written from another document or from the project's root. */
function resolve(from: string, link: string): string {
  if (link.startsWith('.swarm/artifacts/')) return link.slice('.swarm/artifacts/'.length);
  const parts = from.split('/').slice(0, -1);
  for (const part of link.split('/')) {
    if (part === '..' && parts.length > 0) parts.pop();
    else if (part !== '.') parts.push(part);
  }
  return parts.join('/');
}
