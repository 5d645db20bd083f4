const SLOWEST_FILES = 10;

/** Where the time of `npm test` went. */
export class Timings {
  #phases = new Map();
  #files = new Map();

  async phase(name, work) {
    const start = performance.now();
    const result = await work();
    this.#phases.set(name, performance.now() - start);
    return result;
  }

  addToFile(file, milliseconds) {
    this.#files.set(file, (this.#files.get(file) ?? 0) + milliseconds);
  }

  report() {
    const slowest = [...this.#files].sort(([, one], [, other]) => other - one).slice(0, SLOWEST_FILES);
    return ['Phases:', ...[...this.#phases].map(row), 'Slowest files:', ...slowest.map(row)].join('\n');
  }
}

function row([name, milliseconds]) {
  return `${(milliseconds / 1000).toFixed(1).padStart(8)} s  ${name}`;
}
