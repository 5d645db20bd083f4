import type { BacklogConfig } from '../../definitions/config/backlog-config';
import { SetupProblem } from '../core/setup-problem';
import { sameName, type TicketState } from '../tickets/ticket';
import type { LinearApi } from './linear-client';
import { QUERIES, type Label, type State } from './linear-queries';

export interface Team {
  id: string;
  projectId: string | undefined;
  /** A team need not have a state for `blocked`. */
  states: Record<Exclude<TicketState, 'blocked'> | 'archived', string> & { blocked: string | undefined };
}

/** Finds the configured team, project and states. A state that is not named is the first of its type. */
export async function findTeam(api: LinearApi, key: string, { project, states: names }: BacklogConfig): Promise<Team> {
  type Found = { teams: { nodes: { id: string; states: { nodes: State[] } }[] } };
  const [team] = (await api.query<Found>(QUERIES.team, { key })).teams.nodes;
  if (!team) throw new SetupProblem('configuration', `Linear has no team with the key ${key}. Check backlog.team.`);
  const all = team.states.nodes.toSorted((a, b) => a.position - b.position);

  const named = (name: string) => all.find((state) => sameName(state.name, name))?.id;
  const blocked = named(names.blocked ?? 'Blocked');
  const find = (name: string | undefined, type: string) => {
    const id = name ? named(name) : all.find((state) => state.type === type && state.id !== blocked)?.id;
    const choices = all.map((state) => state.name).join(', ');
    if (!id)
      throw new SetupProblem(
        'configuration',
        `Team ${key} has no state ${name ?? `of type ${type}`}. Its states: ${choices}.`,
      );
    return id;
  };
  const states = {
    todo: find(names.todo, 'unstarted'),
    doing: find(names.doing, 'started'),
    blocked: names.blocked ? find(names.blocked, 'started') : blocked,
    done: find(names.done, 'completed'),
    archived: find(undefined, 'canceled'),
  };
  if (!project) return { id: team.id, projectId: undefined, states };

  type Projects = { team: { projects: { nodes: { id: string }[] } } };
  const [found] = (await api.query<Projects>(QUERIES.project, { team: team.id, name: project })).team.projects.nodes;
  if (!found) throw new SetupProblem('configuration', `Team ${key} has no project ${project}. Check backlog.project.`);
  return { id: team.id, projectId: found.id, states };
}

/** The label `qa` in the group `role` reads as `role:qa`. */
export function labelName({ name, parent }: Label): string {
  return parent && !name.includes(':') ? `${parent.name}:${name}` : name;
}

/** The team's or the workspace's label of this name, which is created when there is none. */
export async function labelId(api: LinearApi, team: Team, name: string): Promise<string> {
  const labels = await api.all<Label & { isGroup: boolean; team: { id: string } | null }>(QUERIES.labels, {});
  const usable = labels.filter((label) => !label.isGroup && (label.team?.id ?? team.id) === team.id);
  const found = usable.find((label) => sameName(labelName(label), name));
  if (found) return found.id;
  const input = { name, teamId: team.id };
  return (await api.mutate<{ issueLabel: Label }>(QUERIES.createLabel, { input })).issueLabel.id;
}
