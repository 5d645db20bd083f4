import { call, type Reply, type Script } from './model-server';

export const bash = (command: string, more = {}) => call('Bash', { command, ...more });
export const read = (file_path: string, more = {}) => call('Read', { file_path, ...more });
export const write = (file_path: string, content = 'new\n') => call('Write', { file_path, content });
export const edit = (file_path: string, old_string: string, new_string: string) =>
  call('Edit', { file_path, old_string, new_string });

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
