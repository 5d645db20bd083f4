import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Tells a live process from any other that had or will have its id. Undefined when there is no such process. */
export function processStamp(pid: number): string | undefined {
  if (process.platform === 'linux') return linuxStamp(pid);
  const [program, ...args] =
    process.platform === 'win32'
      ? (['powershell', '-NoProfile', '-Command', `(Get-Process -Id ${pid}).StartTime.Ticks`] as const)
      : (['ps', '-o', 'lstart=', '-p', String(pid)] as const);
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  return spawnSync(program, args, { encoding: 'utf8', env, windowsHide: true }).stdout?.trim() || undefined;
}

function linuxStamp(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [state, startTime] = [fields[0], fields[19]];
    return state === 'Z' ? undefined : `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${startTime}`;
  } catch {
    return undefined;
  }
}
