import { createHash } from 'node:crypto';
import { matchesWildcard } from '../../permissions/match';
import type { ToolSpec } from '../../protocol/conversation';
import type { AgentDefinition } from '../../protocol/definition';
import type { Profile } from '../../protocol/events';
import { joinSections } from '../../protocol/text';
import { agentOf, ROOT } from '../../protocol/state';
import { Secrets } from '../../secrets/secrets';
import { areTooMany, catalogue as mcpCatalogue, onDemandSpecs, serverInstructions } from '../../tools/mcp/on-demand';
import { describeSkills } from '../../tools/skill';
import type { Tool } from '../../tools/tool';
import type { AgentRecord } from '../core/agent-record';
import type { AgentContext, RunContext } from '../core/context';
import type { Host } from '../core/host';
import { markQuoted } from '../core/quoting';
import { fromSwarm } from '../mail/mail';
import { catalogue } from './catalogue';
import { instructionsSection } from './instructions';
import { fitTools, hasSmallWindow, shortPrompt, shownTools } from './small-models';
import { callableTools, toolSet, type Position } from './tool-set';
import type { Toolbox } from './toolbox';

const AS_CHILD =
  'Your task comes from your parent, another agent. A reply without tool calls is your final report, and all that it ' +
  'sees of your work. If you cannot go on without an answer, use SendMessage with blocked.';

/** Builds the system prompt and tools of each kind of agent once, and journals them once. */
export class Profiles {
  private readonly built = new WeakMap<AgentDefinition, { from: readonly Tool[]; byPosition: Map<string, Profile> }>();
  /** The run's tools as they were when each agent's profile was last compared with them. */
  private readonly compared = new WeakMap<AgentRecord, readonly Tool[]>();
  private hasWarned = false;

  constructor(
    private readonly run: RunContext,
    private readonly toolbox: Toolbox,
  ) {}

  for(definition: AgentDefinition, position: Position): Profile {
    const { host, engineState, ledger, secrets } = this.run;
    const { toolbox } = this;
    const built = this.built.get(definition);
    const byPosition = built?.from === toolbox.tools ? built.byPosition : new Map<string, Profile>();
    const { contextWindow, isSmall } = host.models.facts(position.model);
    const key = JSON.stringify([position, contextWindow, isSmall]);
    const profile = byPosition.get(key) ?? buildProfile(host, toolbox.tools, definition, position, secrets);
    this.built.set(definition, { from: toolbox.tools, byPosition: byPosition.set(key, profile) });
    if (!engineState.profiles.has(profile.id)) ledger.emit({ type: 'profile.created', profile });
    this.warnOnce();
    return profile;
  }

  /** Rebuilds an agent's profile once its model's window is known. A user's own server has to be asked for that. */
  async fitToModel({ id, signal }: AgentContext): Promise<void> {
    const { state, host, ledger } = this.run;
    const record = this.run.engineState.of(id);
    await ledger.unpaused(signal);
    const { model, parent, budget } = agentOf(state, id);
    await host.models.learn(model, signal);
    signal.throwIfAborted();
    const profile = this.for(record.profile.definition, { isRoot: !parent, hasBudget: budget > 0, model });
    if (profile.id !== record.profile.id) ledger.emit({ type: 'agent.refitted', agent: id, profile: profile.id });
    if (!profile.withheld) return;
    const text = `${model} is small or has a small window, so it is not shown these tools: ${profile.withheld.join(', ')}.`;
    ledger.emit({ type: 'agent.note', agent: id, text });
  }

  /** Gives an agent the MCP tools as they are now. One that loads them on demand is told, and keeps its cached prefix. */
  followServers({ id }: AgentContext): void {
    const { state, host, ledger, engineState } = this.run;
    const record = engineState.of(id);
    if (this.compared.get(record) === this.toolbox.tools) return;
    this.compared.set(record, this.toolbox.tools);
    const ofServers = this.toolbox.tools.filter(({ server }) => server);
    if (ofServers.length === 0) return;
    const { profile } = record;
    const { model, parent, budget } = agentOf(state, id);
    const position = { isRoot: !parent, hasBudget: budget > 0, model };
    const tools = toolSet(host, ofServers, profile.definition, position);
    const had = new Set(callableTools(profile).filter((name) => name.startsWith('mcp__')));
    const added = tools.filter(({ spec }) => !had.has(spec.name));
    const isRewritten = ({ spec }: Tool) =>
      profile.tools.some((old) => old.name === spec.name && JSON.stringify(old) !== JSON.stringify(spec));
    // A tool that has gone stays listed, since a call to it is refused and a new prefix costs money.
    if (added.length === 0 && !tools.some(isRewritten)) return;
    const deferred = profile.deferred && [...profile.deferred, ...added.map(({ spec }) => spec.name)];
    const next = deferred ? identified({ ...profile, deferred }) : this.for(profile.definition, position);
    if (next.id === profile.id) return;
    if (!engineState.profiles.has(next.id)) ledger.emit({ type: 'profile.created', profile: next });
    ledger.emit({ type: 'agent.refitted', agent: id, profile: next.id });
    if (!deferred) return;
    const text = `There are more MCP tools now:\n${markQuoted(mcpCatalogue(added))}`;
    ledger.emit({ type: 'mail.sent', agent: id, mail: { ...fromSwarm(text, false), lasting: true } });
  }

  /** The tools that the agent's next request lists. */
  shownTools(id: string): ToolSpec[] {
    return shownTools(this.toolbox, this.run.engineState.of(id));
  }

  /** Tells the user of instructions that were left out, as soon as there is a log to tell it in. */
  private warnOnce(): void {
    const { host, state, ledger } = this.run;
    if (this.hasWarned || !state.agents.has(ROOT)) return;
    this.hasWarned = true;
    for (const text of host.project().instructions.leftOut) ledger.emit({ type: 'agent.note', agent: ROOT, text });
  }
}

/** Builds the system prompt and tools for a definition. `all` is every tool that the run has. */
export function buildProfile(
  host: Host,
  all: readonly Tool[],
  definition: AgentDefinition,
  position: Position,
  secrets?: Secrets,
): Profile {
  const instructions = instructionsSection(host.project().instructions, host.folder);
  const model = host.models.facts(position.model);
  const short = shortPrompt(definition, model);
  const given = toolSet(host, all, definition, position);
  const ofServers = given.filter(({ server }) => server);
  const deferred = areTooMany(ofServers) ? ofServers : [];
  const listed = deferred.length > 0 ? given.filter(({ server }) => !server) : given;
  const sections = [
    short ?? definition.prompt,
    !position.isRoot && !short && AS_CHILD,
    instructions && `# The project's instructions\n\n${markQuoted((secrets ?? Secrets.now(host)).mask(instructions))}`,
    ...(hasSmallWindow(model) ? [] : serverInstructions(listed).map(markQuoted)),
  ];
  const tools = listed.map(({ spec }) => {
    const listing = listingFor(spec.name, host, definition, hasSmallWindow(model));
    return listing ? { ...spec, description: `${spec.description}\n\n${listing}` } : spec;
  });
  if (deferred.length > 0) tools.push(...onDemandSpecs(deferred));
  return identified({
    definition,
    system: joinSections(sections),
    ...fitTools(tools, definition, model),
    ...(deferred.length > 0 && { deferred: deferred.map(({ spec }) => spec.name) }),
  });
}

/** A profile with the id that its content gives it. */
function identified(content: Omit<Profile, 'id'>): Profile {
  const id = createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 12);
  return { ...content, id };
}

/** The list of skills or agents that is appended to a tool's description. */
function listingFor(tool: string, host: Host, { rules }: AgentDefinition, brief: boolean): string | undefined {
  if (tool === 'Skill') return describeSkills(host.project().skills);
  if (tool !== 'DelegateTask') return undefined;
  const delegation = rules.filter((rule) => matchesWildcard(rule.subject, 'delegate'));
  const mayUse = ({ name }: AgentDefinition) =>
    delegation.findLast((rule) => matchesWildcard(rule.pattern, name))?.action !== 'deny';
  return catalogue(host.project(), mayUse, brief);
}
