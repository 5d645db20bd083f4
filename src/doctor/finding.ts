import { plural } from '../protocol/views/format';

/** The result of one check. Unless it is `ok`, its text says what to do. */
export interface Finding {
  /** With a warning, runs work but with less than the user may expect. */
  status: 'ok' | 'warning' | 'failed';
  subject: string;
  text: string;
}

export function formatFinding({ status, subject, text }: Finding): string {
  return `${(status === 'failed' ? 'FAILED' : status).padEnd(9)}${subject}: ${text}`;
}

export function hasFailed(findings: readonly Finding[]): boolean {
  return findings.some(({ status }) => status === 'failed');
}

export function summarise(findings: readonly Finding[]): string {
  const count = (wanted: Finding['status']) => findings.filter(({ status }) => status === wanted).length;
  const warnings = count('warning') > 0 ? `, ${plural(count('warning'), 'warning')}` : '';
  return hasFailed(findings)
    ? `${plural(count('failed'), 'check')} failed${warnings}.`
    : `Swarm is ready: ${plural(count('ok'), 'check')} passed${warnings}.`;
}

/** Ends outside text so that advice can follow it. */
export function sentence(text: string): string {
  return text.trim().replace(/(?<![.?!])$/, '.');
}
