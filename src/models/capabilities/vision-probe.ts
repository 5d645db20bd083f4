import { timeoutSignal } from '../../protocol/abort';
import { LONE_CALL } from '../lone-call';
import type { Models } from '../models';

/** A white square of 32 pixels. Some models refuse a smaller image. */
const BLANK_PNG =
  'iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAJklEQVR42u3NMQ0AAAwDoPo33arYsQQMkB6LQCAQCAQCgUAg+BIMi1X0ptsIcT0AAAAASUVORK5CYII=';
/** The lowest limit that OpenAI's Responses API takes. */
const OUTPUT_TOKENS = 16;
const LONGEST_WAIT_MS = 15_000;

/** Shows a model a blank image, so that a refusal of images comes before the user's own. False if nothing came of it. */
export function probeVision(models: Pick<Models, 'call'>, model: string): Promise<boolean> {
  const images = [{ mediaType: 'image/png', base64: BLANK_PNG }];
  return models
    .call(
      { model, system: '', tools: [], messages: [{ role: 'user', text: 'Say OK.', images }] },
      {
        ...LONE_CALL,
        signal: timeoutSignal(LONGEST_WAIT_MS),
        outputLimit: () => OUTPUT_TOKENS,
      },
    )
    .then(
      () => true,
      () => false,
    );
}
