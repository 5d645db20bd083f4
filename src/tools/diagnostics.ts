import * as z from 'zod';
import { Refusal } from '../protocol/errors';
import { displayPath } from '../workspace/paths/paths';
import { defineTool } from './tool';

const MOST_SHOWN = 100;
const LONGEST_MESSAGE = 500;

export const diagnostics = defineTool({
  name: 'Diagnostics',
  description: "The editor's errors and warnings for these files. It does not replace running the build.",
  schema: z.object({ files: z.array(z.string().min(1)).min(1).max(50) }),
  prepare({ files }, { editor, resolve, workspace }) {
    const paths = [...new Set(files.map((file) => resolve(file)))];
    return {
      label: 'checking for errors',
      accesses: paths.map((path) => ({ kind: 'read', path })),
      repeatable: true,
      async run() {
        if (!editor.diagnostics) throw new Refusal("There is no editor here. Run the project's own checks.");
        const found = await editor.diagnostics(paths);
        const lines = found
          .toSorted((a, b) => a.severity.localeCompare(b.severity))
          .slice(0, MOST_SHOWN)
          .map(({ file, line, severity, message }) => {
            return `${displayPath(workspace, file)}:${line}: ${severity}: ${message.slice(0, LONGEST_MESSAGE)}`;
          });
        if (found.length > MOST_SHOWN) lines.push(`${found.length - MOST_SHOWN} more are not shown.`);
        return { text: lines.join('\n') || 'The editor reports no problems in these files.' };
      },
    };
  },
});
