import { familyAt, type Endpoint } from '../endpoint';
import type { Adapter } from '../provider';
import { withAcceptedSchemas } from '../schemas/translate';

/** Loads the adapter for an endpoint's API on first use. */
export async function loadAdapter(endpoint: Endpoint): Promise<Adapter> {
  const adapter = await adapterFor(endpoint);
  return { ...adapter, complete: withAcceptedSchemas(adapter, (model) => familyAt(endpoint, model)) };
}

async function adapterFor(endpoint: Endpoint): Promise<Adapter> {
  switch (endpoint.preset.api) {
    case 'anthropic':
      return (await import('./anthropic')).anthropic(endpoint);
    case 'responses':
      return (await import('./responses')).responses(endpoint);
    case 'chat':
      return (await import('./chat')).chatCompletions(endpoint);
  }
}
