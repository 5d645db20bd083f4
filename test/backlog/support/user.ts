import { execFileSync } from 'node:child_process';
import { parse, stringify } from 'yaml';
import { startService } from './service';

/** What a person does to the tickets, the configuration and the branches while Swarm works. */
export function userOf(world) {
  const { folder, env, git } = world;
  const file = (id: string) => `.swarm/backlog/${id}.md`;
  const plumbing = (args: string[], input?: string) =>
    execFileSync('git', args, { cwd: folder, env, input, encoding: 'utf8' }).trim();
  return {
    edit: (id: string, from: string | RegExp, to: string) =>
      world.write({ [file(id)]: world.read(file(id)).replace(from, to) }),
    comment: (id: string, text: string) => world.write({ [file(id)]: `${world.read(file(id))}\n${text}\n` }),
    configure(backlog: object) {
      const config = parse(world.read('~/.swarm/config.yaml'));
      world.write({ '~/.swarm/config.yaml': stringify({ ...config, backlog: { ...config.backlog, ...backlog } }) });
    },
    /** Adds a file to a branch without checking it out, and returns the commit. */
    commit(branch: string, name: string) {
      const entry = `100644 blob ${plumbing(['hash-object', '-w', '--stdin'], name)}\t${name}`;
      const tree = plumbing(['mktree'], `${git('ls-tree', branch)}\n${entry}\n`);
      const commit = git('commit-tree', tree, '-p', branch, '-m', `Add ${name}`);
      git('update-ref', `refs/heads/${branch}`, commit);
      return commit;
    },
  };
}

/** A check that tells the test its version and the tree that it runs on, and waits for the answer. */
export async function reportingCheck(hear: (seen: { version: string; tree: string }) => unknown) {
  const { url } = await startService(async ({ url: { pathname } }) => {
    const [, version, tree] = pathname.split('/');
    await hear({ version, tree });
    return { body: {} };
  });
  return (version = 0) => `node -e 'fetch(process.argv[1])' ${url}/${version}/$(git rev-parse 'HEAD^{tree}')`;
}

/** Runs `act` the first time that it is called with true. */
export function once(act: () => unknown) {
  let done = false;
  return async (now = true): Promise<undefined> => {
    if (!now || done) return;
    done = true;
    await act();
  };
}
