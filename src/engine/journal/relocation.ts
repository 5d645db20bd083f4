import path from 'node:path';
import type { RunEvent } from '../../protocol/events';
import { isMap } from '../../protocol/is-map';
import { isInside } from '../../workspace/paths/paths';

/** The fields of events that hold absolute paths. What people and models wrote is never touched. */
const PATH_FIELD = /^(?:paths?|files?|folder|workspace|root|skillFolders?|pattern)$/;
/** Fields that hold a provider's or a server's own data. */
const OPAQUE_FIELD = /^(?:message|tools)$/;

/** Points a journal's paths at where the run's folder is now, after it has been renamed or moved. */
export class Relocation {
  /** The folder at the time of the latest event. */
  recorded?: string;

  constructor(private readonly now: { folder: string; storage: string }) {}

  /** Rewrites the event's paths in place. */
  apply(event: RunEvent): void {
    if (event.type === 'run.started' || event.type === 'run.moved') this.recorded = event.folder;
    if (this.recorded !== undefined && this.recorded !== this.now.folder) this.moved(event, '', this.recorded);
  }

  private moved(value: unknown, field: string, from: string): unknown {
    if (Array.isArray(value)) return value.map((item) => this.moved(item, field, from));
    if (isMap(value) && !OPAQUE_FIELD.test(field)) {
      for (const [name, inner] of Object.entries(value)) value[name] = this.moved(inner, name, from);
    }
    if (typeof value !== 'string' || !PATH_FIELD.test(field)) return value;
    const isBelow = value === from || value.startsWith(from + path.sep);
    return isBelow && !isInside(this.now.storage, value) ? this.now.folder + value.slice(from.length) : value;
  }
}
