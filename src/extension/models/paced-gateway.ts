import { setImmediate as nextTurn } from 'node:timers/promises';
import { limitBatches } from '../../models/batch';
import { Gateway, type GatewayOptions } from '../../models/gateway';
import type { CallOptions, ModelReply } from '../../models/models';
import type { ModelRequest } from '../../models/provider';

/** Starts one request in each turn of the event loop. A hundred in one turn would stall every other extension. */
export class PacedGateway extends Gateway {
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor(options: GatewayOptions) {
    super(options);
    // A click's message takes several turns of the event loop to arrive, and its answer several more to leave.
    limitBatches(2);
  }

  override async call(request: ModelRequest, options: CallOptions): Promise<ModelReply> {
    if (!options.urgent) await (this.lastTurn = this.lastTurn.then(() => nextTurn()));
    options.signal.throwIfAborted();
    return super.call(request, options);
  }
}
