/** A group's items, by how their agents stand. */
export interface Progress {
  total: number;
  done: number;
  /** Of those that are done. */
  checked: number;
  active: number;
  blocked: number;
  stopped: number;
  failed: number;
}
