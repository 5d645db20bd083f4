import type { FrameLocator } from '@playwright/test';

/** What answers an action: an element that this CSS selector finds, with this text in it. */
export type Answer = [selector: string, text?: string];

/**
 * Runs `act`, and gives the times since 1970 of its input event, of the end of the first frame with the result or a
 * `sign` that it is on its way, and of the end of the first with the result.
 */
export async function timeAnswer(webview: FrameLocator, result: Answer, act: () => Promise<unknown>, sign = result) {
  const watch = await webview.locator('#root').evaluateHandle(
    (_, answers) => {
      const shows = ([selector, text = '']: Answer) => {
        const element = document.querySelector(selector);
        return (element instanceof HTMLInputElement ? element.value : element?.textContent)?.includes(text);
      };
      const early = answers.find(shows);
      if (early) throw new Error(`The page showed ${early.join(' with ')} before the action.`);
      const paintOf = (anyOf: Answer[], from: number) =>
        new Promise<number>((resolve, reject) => {
          const look = () => {
            if (Date.now() - from > 30_000) return reject(new Error(`${anyOf.join(' or ')} never showed.`));
            if (!anyOf.some(shows)) return requestAnimationFrame(look);
            // A message that is posted in a frame callback arrives once the frame has been painted.
            const { port1, port2 } = new MessageChannel();
            port1.onmessage = () => resolve(Date.now());
            port2.postMessage(null);
          };
          requestAnimationFrame(look);
        });
      const times = new Promise<number[]>((resolve) => {
        const listening = new AbortController();
        const start = ({ timeStamp }: Event) => {
          listening.abort();
          const from = Date.now() - performance.now() + timeStamp;
          resolve(Promise.all([from, paintOf(answers, from), paintOf(answers.slice(0, 1), from)]));
        };
        for (const type of ['pointerdown', 'keydown'])
          addEventListener(type, start, { capture: true, signal: listening.signal });
      });
      return { times };
    },
    [result, sign],
  );
  await act();
  const [from, answered, until] = await watch.evaluate(({ times }) => times);
  return { from, answered, until };
}

/** The samples of each action, beside its target. */
export class Results {
  private readonly actions = new Map<string, { target?: number; samples: number[] }>();

  add(action: string, milliseconds: number, target?: number): void {
    const { samples = [] } = this.actions.get(action) ?? {};
    this.actions.set(action, { target, samples: [...samples, Math.round(milliseconds)].sort((a, b) => a - b) });
  }

  print(): void {
    const rows = [...this.actions].map(([action, { target, samples }]) => [
      action,
      {
        samples: samples.length,
        'median ms': samples[samples.length >> 1],
        'slowest ms': samples.at(-1),
        ...(target && { 'target ms': target, 'over it': samples.filter((sample) => sample > target).length }),
      },
    ]);
    console.table(Object.fromEntries(rows));
  }
}
