import { cp } from 'node:fs/promises';
import { joinSections } from '../../protocol/text';
import { agentOf } from '../../protocol/state';
import type { NewFolder } from '../../workspace/sandbox/new-folder';
import type { Withheld } from '../../workspace/sandbox/sandbox';
import type { Prompts } from '../approvals/prompts';
import type { AgentContext, RunContext } from '../core/context';
import { namesOf, userKeeps } from './new-denied-files';

/** `noteWithheld`, after asking whether the user wants the files that were set aside. */
export async function reportWithheld(
  prompts: Prompts,
  context: AgentContext,
  withheld: Withheld,
  newFolder?: NewFolder,
): Promise<string> {
  const { run, id, signal } = context;
  const reason = 'It controls what runs and what is allowed, and it appeared while a command ran.';
  const mayAsk = newFolder && withheld.setAside.length > 0 && !signal.aborted;
  const asking = mayAsk ? userKeeps(prompts, context, namesOf(withheld.setAside), reason) : Promise.resolve(false);
  const isKept = await asking.catch((error: unknown) => {
    noteWithheld(run, id, withheld, newFolder);
    throw error;
  });
  if (!newFolder || !isKept) return noteWithheld(run, id, withheld, newFolder);
  const { workspace } = agentOf(run.state, id);
  await cp(newFolder.aside, workspace, { recursive: true, force: false, verbatimSymlinks: true });
  return noteWithheld(run, id, withheld);
}

/** Tells the user what the sandbox kept from taking effect, and returns what the agent is told. */
export function noteWithheld(
  { ledger }: RunContext,
  agent: string,
  { hooks, setAside, endedLeftovers }: Withheld,
  newFolder?: NewFolder,
): string {
  const note = (text: string) => (ledger.emit({ type: 'agent.note', agent, text }), text);
  const notes = [
    hooks.length > 0 &&
      note(
        `The command tried to set up git hooks or settings (${hooks.join(', ')}). The sandbox kept them from taking effect. To have them, the user runs it again outside the sandbox.`,
      ),
    endedLeftovers && 'What it left running was ended. For a server, use run_in_background.',
    newFolder &&
      setAside.length > 0 &&
      note(
        `${namesOf(setAside)} appeared while a command ran, and needs approval. It has been moved to ${newFolder.aside}.`,
      ),
  ];
  return joinSections(notes, ' ');
}
