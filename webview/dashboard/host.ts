import { useEffect, useReducer, useState } from 'react';
import {
  mergeLanes,
  type DocumentContent,
  type DocumentEntry,
  type FromDashboard,
  type Lane,
  type RunOverview,
  type ToDashboard,
} from '../../src/protocol/dashboard/dashboard';
import { vscode } from '../vscode-api';

/** The state that the extension has sent to the page. */
interface HostState {
  run?: RunOverview;
  lanes: ReadonlyMap<string, Lane>;
  documents: DocumentEntry[];
  contents: ReadonlyMap<string, DocumentContent>;
  problem?: string;
}

export function tell(message: FromDashboard): void {
  vscode.postMessage(message);
}

export function useHost(): HostState {
  const [told, dispatch] = useReducer(hear, { lanes: new Map(), documents: [], contents: new Map() });
  useEffect(() => {
    const listen = ({ data }: MessageEvent<ToDashboard>) =>
      data.type === 'remember' ? save('source', data.source) : dispatch(data);
    window.addEventListener('message', listen);
    tell({ type: 'ready' });
    return () => window.removeEventListener('message', listen);
  }, []);
  return told;
}

/** State that comes back when the tab is shown again. */
export function useSaved<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => (saved()[key] as Value | undefined) ?? initial);
  useEffect(() => save(key, value), [key, value]);
  return [value, setValue];
}

function saved(): Record<string, unknown> {
  return (vscode.getState() ?? {}) as Record<string, unknown>;
}

function save(key: string, value: unknown): void {
  vscode.setState({ ...saved(), [key]: value });
}

function hear(told: HostState, message: ToDashboard): HostState {
  switch (message.type) {
    case 'run':
      return { ...told, run: message.run, lanes: mergeLanes(message.fresh ? new Map() : told.lanes, message.lanes) };
    case 'documents':
      return { ...told, documents: message.documents };
    case 'document':
      return { ...told, contents: new Map(told.contents).set(message.document.name, message.document) };
    case 'problem':
      return { ...told, problem: message.message };
    default:
      return told;
  }
}
