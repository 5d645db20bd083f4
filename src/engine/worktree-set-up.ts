import type { Host } from './host';

export const copiedFiles: (host: Host) => string[] = () => [];
export const runSetUp: (
  host: Host,
  place: { cwd: string; source: string; signal: AbortSignal },
) => Promise<boolean> = () => Promise.resolve(false);
