import { z } from 'zod';
import type { ToolSpec } from '../protocol/conversation';
import { Refusal } from '../protocol/errors';
import type { ToolResult } from '../protocol/events';
import type { ToolName } from '../protocol/tool-names';
import type { AccessRequest, ToolContext } from './context';

/** A call whose input is valid, and which has done nothing yet. */
export interface PreparedCall extends AccessRequest {
  /** It changes nothing, so it may simply run again after a crash. */
  repeatable?: boolean;
  /** It only puts a question to the user, so a pause does not hold it back. */
  onlyAsks?: boolean;
  run: () => ToolResult | Promise<ToolResult>;
}

export interface Tool {
  spec: ToolSpec;
  /** Throws a `Refusal` for input that the model must correct. */
  prepare(input: unknown, context: ToolContext): PreparedCall | Promise<PreparedCall>;
}

interface ToolDefinition<Input> {
  name: ToolName;
  description: string;
  schema: z.ZodType<Input>;
  prepare: (input: Input, context: ToolContext) => PreparedCall | Promise<PreparedCall>;
}

export function defineTool<Input>({ name, description, schema, prepare }: ToolDefinition<Input>): Tool {
  const parameters = parametersOf(schema);
  return {
    spec: { name, description, parameters },
    prepare(input, context) {
      const parsed = schema.safeParse(input);
      if (parsed.success) return prepare(parsed.data, context);
      const names = Object.keys(parameters.properties ?? {}).join(', ') || 'none';
      throw new Refusal(`Wrong arguments for ${name}. Its parameters: ${names}.\n${z.prettifyError(parsed.error)}`);
    },
  };
}

function parametersOf(schema: z.ZodType) {
  const parameters = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  delete parameters.$schema;
  return { ...parameters };
}
