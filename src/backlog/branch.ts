import { Refusal } from '../protocol/errors';
import type { PullRequest } from './pull-requests';
import type { Site } from './site';
import type { Work } from './work';

export async function headOf({ repository }: Site, { branch, owner }: Work): Promise<string> {
  const head = await repository.head(branch);
  if (!head) throw new Refusal(`The branch ${branch} does not exist. Run ${owner.id} again to build it.`);
  return head;
}

/** Pushes the branch where there is a remote, and opens its pull request where that is GitHub. */
export async function publish(site: Site, { branch, owner }: Work, commit: string): Promise<PullRequest | undefined> {
  const { repository, pulls, shift } = site;
  await repository.push(branch, commit);
  if (!pulls) return undefined;
  const base = shift.config.branch;
  if (!(await repository.remote(base))) await repository.push(base, await repository.base());
  const ticket = owner.link.startsWith('http') ? owner.link : owner.id;
  return pulls.open(branch, owner.title, `Built by Swarm for ticket ${ticket}, which has the result of each stage.`);
}
