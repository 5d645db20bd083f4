import { call, type Reply, type Script } from './model-server';

export const delegate = (name: string, more = {}) =>
  call('DelegateTask', { name, task: `Do the ${name} part.`, ...more });

export const send = (to: string, message: string, more = {}) => call('SendMessage', { to, message, ...more });

/** A reply that the model holds back until the test opens it. */
export function gate(reply: Reply) {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, reply: (() => opened.then(() => reply)) as Script };
}

/** Answers with an HTTP error. */
export function refuse(status: number, message: string, more = {}): Script {
  return ({ response }) => {
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ error: { message, ...more } }));
    return undefined;
  };
}
