import { subjectOf } from '../../definitions/rules/tool-spellings';
import { takesPatterns, type Access } from '../../permissions/access';
import { decide, sourcesOf, type Policy } from '../../permissions/decide';
import { findRule } from '../../permissions/match';
import { ALL_EDITS, suggestRule } from '../../permissions/suggest';
import { joinSections } from '../../protocol/text';
import type { PermissionRequest } from '../../protocol/prompts';
import { CallPrevented, DeniedByUser } from '../../protocol/tools/outcome';
import { distinctRules, formatRule, type Rule } from '../../protocol/rules';
import { toolBehind } from '../../protocol/tools/tool-names';
import type { AccessRequest } from '../../tools/context';
import { displayPath } from '../../workspace/paths/paths';
import type { AgentContext } from '../core/context';
import { untilMessage } from '../mail/holds';
import { holdForPlan } from '../plan/planning';
import { policyOf } from './policy';
import type { Prompts } from './prompts';

const LONGEST_QUOTE = 200;

/** What hooks say about a call. No denial gives way to it. */
export interface HookVerdict {
  /** Why the user must be asked, whatever the mode and the rules allow. */
  ask?: string;
  /** The call needs no approval that only the mode asks for. */
  allows: boolean;
  /** Called before the user is asked. Resolves with whether hooks approve in the user's place. */
  onRequest(): Promise<boolean>;
}

/**
 * Adds the use of the tool itself to a call's accesses, if a rule restricts the tool by a name that no access carries.
 * A rule for `*` does not count, or it would stop agents from waiting and reporting.
 */
export function withToolAccess({ run, id }: AgentContext, tool: string, request: AccessRequest): AccessRequest {
  const subject = subjectOf(toolBehind(tool));
  if (takesPatterns(subject) || subject.startsWith('mcp__')) return request;
  const restricts = (rule: Rule) => rule.subject === subject && (rule.action === 'deny' || rule.action === 'ask');
  if (!sourcesOf(policyOf(run, id)).some((rules) => rules.some(restricts))) return request;
  return { ...request, accesses: [{ kind: 'named', subject, target: '*', free: true }, ...(request.accesses ?? [])] };
}

/** Resolves once the call may run, with whether the user was asked. Throws a `Refusal` for a denial. */
export async function authorize(
  prompts: Prompts,
  context: AgentContext,
  { accesses = [], preview, label, isUsersOwn }: AccessRequest,
  hooks?: HookVerdict,
): Promise<boolean> {
  if (accesses.length === 0 && !hooks?.ask) return false;
  const { run, id } = context;
  holdForPlan(run, id, accesses);
  const policy = policyOf(run, id);
  const decisions = accesses.map((access) => ({ access, ...decide(access, policy) }));
  const denials = decisions.filter(({ action }) => action === 'deny');
  // Advice on one part is no use when another part is refused for good.
  const denial = denials.find(({ advice }) => !advice) ?? denials[0];
  if (denial) {
    throw new CallPrevented(
      'denied',
      `Permission denied. ${denial.reason} ${denial.advice ?? 'Do not try another way around this.'}`,
    );
  }
  const asking = decisions.filter(({ action }) => action === 'ask');
  if ((asking.length === 0 && !hooks?.ask) || isUsersOwn) return false;
  if (hooks) {
    const hasRule = (access: Access) =>
      sourcesOf(policy).some((rules) => findRule(rules, access, policy.places)?.action === 'ask');
    const onlyModeAsks = !hooks.ask && !asking.some(({ reason, access }) => reason ?? hasRule(access));
    if (onlyModeAsks && hooks.allows) return false;
    if ((await hooks.onRequest()) && onlyModeAsks) return true;
  }

  const needed = asking.map(({ access }) => access);
  const ownReason =
    asking.find((decision) => decision.reason)?.reason ?? whyAllowedCommandAsks(accesses, needed, policy);
  const reason = hooks?.ask ? joinSections([hooks.ask, ownReason], ' ') : ownReason;
  const rules = hooks?.ask ? [] : rulesFor(needed, policy);
  if (!run.host.attended) {
    const remedy = rules.length > 0 && `The user can allow it with the rule ${rules.map(formatRule).join(' and ')}.`;
    const sentences = ['Permission denied: this needs approval, and there is nobody to ask.', reason, remedy];
    throw new CallPrevented('denied', joinSections(sentences, ' '));
  }
  const request: PermissionRequest = {
    kind: 'permission',
    ...((await preview?.()) ?? { verb: 'do this', target: label }),
    reason,
    rules,
    offersAllEdits: !hooks?.ask && allows(needed, policy, [ALL_EDITS]),
  };
  const answer = await prompts.ask(
    untilMessage(context),
    request,
    () => !hooks?.ask && allows(accesses, policyOf(run, id)),
  );
  if (answer.kind !== 'deny') return true;
  throw new DeniedByUser(answer.reason);
}

function allows(accesses: Access[], policy: Policy, added: Rule[] = []): boolean {
  const widened = { ...policy, granted: [...policy.granted, ...added] };
  return accesses.every((access) => decide(access, widened).action === 'allow');
}

/** Explains a card for a line whose commands the user has allowed already. */
function whyAllowedCommandAsks(accesses: Access[], needed: Access[], { places }: Policy): string | undefined {
  const [first] = needed;
  const isAllowed = (access: Access) => access.kind === 'bash' && !access.readOnly && !needed.includes(access);
  if (!first || !accesses.some(isAllowed)) return undefined;
  const command = needed.find((access) => access.kind === 'bash');
  if (command) return `Part of this line is allowed, but not ${command.text.slice(0, LONGEST_QUOTE).toWellFormed()}.`;
  if (!('path' in first)) return undefined;
  const file = displayPath(places.workspace, first.path);
  return `The command is allowed, but ${first.kind === 'edit' ? 'changing' : 'reading'} ${file} needs approval too.`;
}

/** The rules that "always allow" would add. Empty if the same request would still ask with them. */
function rulesFor(accesses: Access[], policy: Policy): Rule[] {
  const suggest = (access: Access) => suggestRule(access, policy.places) ?? [];
  const isCovered = (access: Access) =>
    access.kind === 'edit' &&
    access.madeBy &&
    accesses.includes(access.madeBy) &&
    allows([access], policy, [suggest(access.madeBy)].flat());
  const rules = distinctRules(accesses.filter((access) => !isCovered(access)).flatMap(suggest));
  return allows(accesses, policy, rules) ? rules : [];
}
