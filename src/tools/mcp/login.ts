// What the user does for a server: giving its inputs, signing in, and taking both back.

import type { McpServer } from '../../definitions/config/mcp-servers';
import { Refusal } from '../../protocol/errors';
import { plural } from '../../protocol/views/format';
import { Account } from './account';
import { connectTo, type ConnectOptions } from './connection';
import { NeedsUser, type McpPrompts } from './host';
import { inputKey, withInputs } from './inputs';
import { revoke, signIn } from './oauth';
import { secretKey } from './secret-files';

type Options = Pick<ConnectOptions, 'env' | 'host'>;

/** Runs that open together ask one after another, and the later ones find the answers. */
let queue: Promise<unknown> = Promise.resolve();

const declinedKey = ({ file, name }: McpServer) => secretKey('declined', file, name);

/** Asks, for a run, for what a server lacks. It asks no more after a no or a failure. Returns whether it is ready. */
export function offerLogIn(server: McpServer, options: ConnectOptions): Promise<boolean> {
  const { secrets, prompts } = options.host;
  const offer = async () => {
    if (!prompts || (await secrets.get(declinedKey(server)))) return false;
    let isReady = false;
    try {
      return (isReady = await supply(server, options, prompts, false));
    } finally {
      if (!isReady && !options.closing.aborted) await secrets.store(declinedKey(server), 'yes');
    }
  };
  const offered = queue.then(offer);
  queue = offered.catch(() => undefined);
  return offered;
}

/** Asks for each of a server's inputs, signs in if it wants that, and tries it. Returns a sentence for the user. */
export async function logIn(server: McpServer, options: ConnectOptions, prompts: McpPrompts): Promise<string> {
  if (!(await supply(server, options, prompts, true))) throw new Refusal(`${server.name} was not set up.`);
  await options.host.secrets.delete(declinedKey(server));
  const connection = await connectTo(server, options);
  await connection.close();
  const { length } = connection.tools;
  return `${server.name} is ready, with ${plural(length, 'tool')}.`;
}

/** Forgets a server's sign-in and inputs. Returns a sentence for the user. */
export async function logOut(server: McpServer, options: Options): Promise<string> {
  const { secrets } = options.host;
  const grant = await (await accountOf(server, options))?.forget();
  for (const key of [declinedKey(server), ...server.inputs.map(inputKey)]) await secrets.delete(key);
  if (!grant) return `Swarm keeps no sign-in or input for ${server.name} now.`;
  if (await revoke(grant)) return `Signed out of ${server.name}.`;
  return `Signed out of ${server.name}. It did not confirm that the tokens are void, so check your account there.`;
}

/** What is stored for a server, in a few words. Nothing is started or contacted. */
export async function loginState(server: McpServer, options: Options): Promise<string> {
  const answers = await Promise.all(server.inputs.map(async (input) => options.host.secrets.get(inputKey(input))));
  if (answers.includes(undefined)) return 'needs input';
  const { grant, challenge } = (await (await accountOf(server, options))?.read()) ?? {};
  return challenge ? 'needs sign-in' : grant ? 'signed in' : '';
}

async function supply(server: McpServer, options: ConnectOptions, prompts: McpPrompts, isAskedFor: boolean) {
  const { host, closing } = options;
  for (const input of server.inputs) {
    if (!isAskedFor && (await host.secrets.get(inputKey(input))) !== undefined) continue;
    const answer = await prompts.input(server.name, input, closing);
    if (answer === undefined) return false;
    await host.secrets.store(inputKey(input), answer);
  }
  const account = await accountOf(server, options);
  if (!account) return true;
  // A server says in its refusal where to sign in, and for what.
  const isRefused = await connectTo(server, options).then(
    (connection) => connection.close().then(() => false),
    // A sign-in can also be broken in ways that no standard error tells.
    async (error: unknown) => error instanceof NeedsUser || (isAskedFor && Boolean((await account.read()).grant)),
  );
  // Some servers list their tools for anyone, and refuse only calls.
  if (!isRefused && !(isAskedFor && (await account.read()).challenge)) return true;
  if (!isAskedFor && !(await prompts.offerSignIn(server.name, new URL(account.server.url).origin, closing)))
    return false;
  return signIn(account, prompts, closing);
}

async function accountOf(server: McpServer, { host, env }: Options): Promise<Account | undefined> {
  const filled = await withInputs(server, { ...host, prompts: undefined }).catch((error: unknown) => {
    if (!(error instanceof NeedsUser)) throw error;
    return server;
  });
  return 'url' in filled && filled.oauth ? new Account(filled, host, env) : undefined;
}
