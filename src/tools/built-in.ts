import { TOOL_NAMES, toolBehind } from '../protocol/tools/tool-names';
import * as registry from './registry';
import type { Tool } from './tool';

const rank = ({ spec }: Tool) => TOOL_NAMES.findIndex((name) => name === toolBehind(spec.name));

/** The registered tools in the order of `TOOL_NAMES`, which is the order that models see. */
export const BUILT_IN_TOOLS: readonly Tool[] = Object.values(registry).sort((a, b) => rank(a) - rank(b));
