import type { ToolSpec } from '../../protocol/conversation';
import type { ModelError } from '../errors';

const ABOUT_SCHEMAS =
  /schema|function_?declarations|grammar|\btools\b.{0,40}(param|name|description)|invalid.(tool|function)/i;
const ABOUT_COUNT = /(too (many|long)|more than|at most|maximum (number|length|of)|exceed)/i;
/** How refusals give a tool's position. Gemini's form comes first, since it wraps all declarations in `tools[0]`. */
const POSITIONS = [/function_?declarations\[(\d+)\]/i, /\btools(?:\.|\[|["'], ?)(\d+)(?!\]\.function_?decl)\b/i];

interface Selection {
  tools: readonly ToolSpec[];
  notes: string[];
}

/** The MCP tools that one model's provider will not take. Swarm's own are never left out, and a new run tries anew. */
export class RefusedTools {
  private readonly refused = new WeakMap<ToolSpec, string>();
  /** Tools left out until a request succeeds, to find the one behind a refusal that names none. */
  private readonly suspended = new Set<ToolSpec>();
  private readonly cleared = new WeakSet<ToolSpec>();
  private mostTools = Infinity;
  /** Cached selections, so that later steps get the same list each time and can cache their work on it. */
  private selections = new WeakMap<readonly ToolSpec[], Selection>();

  constructor(private readonly model: string) {}

  select(tools: readonly ToolSpec[]): Selection {
    const selection = this.selections.get(tools) ?? this.choose(tools);
    this.selections.set(tools, selection);
    return selection;
  }

  answered(sent: readonly ToolSpec[]): void {
    for (const spec of sent) this.cleared.add(spec);
    if (this.suspended.size === 0) return;
    this.suspended.clear();
    this.selections = new WeakMap();
  }

  /** Learns from a refusal. Returns true if it is about one of these tools or their number; fewer are then sent. */
  learn({ message, details }: ModelError, sent: readonly ToolSpec[]): boolean {
    const said = `${details.param ?? ''} ${message}`;
    const foreign = sent.filter(isForeign);
    if (foreign.length === 0) return false;
    const words = new Set(said.match(/[\w-]+/g));
    const position = POSITIONS.map((sign) => sign.exec(said)?.[1]).find(Boolean);
    const named = foreign.find(({ name }) => words.has(name)) ?? sent[Number(position)];
    const untried = foreign.filter((spec) => !this.cleared.has(spec));
    const most = said
      .match(/\d+/g)
      ?.map(Number)
      .find((count) => count >= sent.length - foreign.length && count < sent.length);

    if (named) {
      // An earlier call of the tool can be named too, as when its result is refused.
      if (!isForeign(named) || (position === undefined && this.cleared.has(named))) return false;
      this.refused.set(named, message);
    } else if (most && /\b(tool|function)/i.test(said) && ABOUT_COUNT.test(said))
      this.mostTools = Math.min(this.mostTools, most);
    else if (!ABOUT_SCHEMAS.test(said) || !untried[0]) return false;
    else if (untried.length === 1) this.refused.set(untried[0], message);
    else for (const spec of untried.slice(Math.ceil(untried.length / 2))) this.suspended.add(spec);
    this.selections = new WeakMap();
    return true;
  }

  private choose(all: readonly ToolSpec[]): Selection {
    const notes = all.flatMap((spec) => {
      const reason = this.refused.get(spec);
      return reason
        ? `The tool ${spec.name} is left out, because ${this.model} refused it: ${reason.slice(0, 300)}`
        : [];
    });
    const usable = all.filter((spec) => !this.refused.has(spec) && !this.suspended.has(spec));
    const surplus = new Set(
      usable.length > this.mostTools ? usable.filter(isForeign).slice(this.mostTools - usable.length) : [],
    );
    if (surplus.size > 0) {
      const names = [...surplus].map(({ name }) => name).join(', ');
      notes.push(`${this.model} takes at most ${this.mostTools} tools, so these are left out: ${names}.`);
    }
    const tools = usable.filter((spec) => !surplus.has(spec));
    return { tools: tools.length === all.length ? all : tools, notes };
  }
}

function isForeign({ name }: ToolSpec): boolean {
  return name.startsWith('mcp__');
}
