import * as z from 'zod';
import type { ToolSpec } from '../protocol/conversation';
import { Refusal } from '../protocol/errors';
import type { ToolResult } from '../protocol/events';
import type { CallableName } from '../protocol/tools/tool-names';
import { readArguments, type Spellings } from './arguments';
import type { AccessRequest, ToolContext } from './context';

/** A call whose input is valid, and which has done nothing yet. */
export interface PreparedCall extends AccessRequest {
  /** The call changes nothing, so it may simply run again after a crash. */
  repeatable?: boolean;
  /** The call only asks the user a question, so a pause does not hold it back. */
  onlyAsks?: boolean;
  /** The call runs a command, and has not started until the shell launches that. */
  startsInShell?: boolean;
  /** The files that the call changes, whose folders may have instructions for the agent. */
  paths?: string[];
  run: () => ToolResult | Promise<ToolResult>;
}

/** Where a tool's output comes from, so that the engine knows when to reread the secret files. */
interface OutputSource {
  /** A program's output. The program can also make and change files. */
  runsProgram?: boolean;
  /** A web page, which can show what a local server has just read. */
  showsPage?: boolean;
}

export interface Tool extends OutputSource {
  spec: ToolSpec;
  /** The MCP server that offers the tool. All of a server's tools share this object. */
  server?: { name: string; instructions?: string };
  /** The parameter that receives the arguments when they are plain text and not JSON. */
  bareText?: string;
  /** The input under the schema's own names and types, as `prepare` reads it. */
  parse?(input: unknown): unknown;
  /** Validates the input and declares the call's accesses. Throws a `Refusal` for input that the model must correct. */
  prepare(input: unknown, context: ToolContext): PreparedCall | Promise<PreparedCall>;
}

interface ToolDefinition<Input> extends Spellings, OutputSource {
  name: CallableName | 'ToolSearch';
  bareText?: string;
  description: string;
  schema: z.ZodType<Input>;
  prepare: (input: Input, context: ToolContext) => PreparedCall | Promise<PreparedCall>;
}

/** An optional parameter that models bring from other products. It works, and takes no room in a request. */
export function unlisted<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().meta({ unlisted: true });
}

export function defineTool<Input>(definition: ToolDefinition<Input>): Tool {
  const { name, description, schema, bareText, runsProgram, showsPage, prepare } = definition;
  // Made on first use, since every start of the command would otherwise wait for all of them.
  let [accepted, listed]: ReturnType<typeof jsonSchemaOf>[] = [];
  const spec = {
    name,
    description,
    get parameters() {
      return (listed ??= jsonSchemaOf(schema, false));
    },
  };
  const read = (input: unknown) => readArguments(input, (accepted ??= jsonSchemaOf(schema, true)), definition);
  return {
    spec,
    bareText,
    runsProgram,
    showsPage,
    parse: (input) => schema.safeParse(read(input).value).data,
    prepare(input, context) {
      const { value, problems } = read(input);
      const parsed = schema.safeParse(value);
      if (parsed.success && problems.length === 0) return prepare(parsed.data, context);
      const names = Object.keys(spec.parameters.properties ?? {}).join(', ') || 'none';
      const lines = [
        ...problems.map((problem) => `✖ ${problem}`),
        ...(parsed.error ? [z.prettifyError(parsed.error)] : []),
      ];
      throw new Refusal(
        `Wrong arguments for ${name}, so nothing was done. Its parameters: ${names}.\n${lines.join('\n')}`,
      );
    },
  };
}

function jsonSchemaOf(schema: z.ZodType, withUnlisted: boolean) {
  const parameters = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (withUnlisted || !jsonSchema.properties) return;
      const listed = Object.entries(jsonSchema.properties).filter(
        ([, one]) => typeof one !== 'object' || !one.unlisted,
      );
      jsonSchema.properties = Object.fromEntries(listed);
    },
  });
  delete parameters.$schema;
  return { ...parameters };
}
