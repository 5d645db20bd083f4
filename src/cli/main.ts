import { setFlagsFromString } from 'node:v8';
import { version } from '../../package.json';
import { messageOf, Refusal } from '../protocol/errors';
import { printAgents } from './agents';
import { checkArguments } from './arguments';
import { EXIT } from './exit';
import { parseCommandLine, USAGE, type CommandLine } from './flags';
import { printExport, printRuns, removeRun, restoreRun, undoAgent } from './history';
import { setUpNetwork } from './network';
import { allowEarlyReaderExit, printErr } from './terminal/output';
import { resumeRun, startRun } from './run';

async function dispatch(line: CommandLine): Promise<number> {
  checkArguments(line);
  switch (line.flags.help ? 'help' : line.flags.version ? 'version' : line.command) {
    case 'run':
      return startRun(line);
    case 'resume':
      return resumeRun(line);
    case 'retry':
      return (await import('./retry')).retryGroups(line);
    case 'agents':
      return printAgents(line);
    case 'runs':
      return printRuns(line);
    case 'undo':
    case 'redo':
      return undoAgent(line);
    case 'changes':
      return (await import('./runs/changes')).printChanges(line);
    case 'attempts':
      return (await import('./runs/attempts')).printAttempts(line);
    case 'take':
      return (await import('./runs/attempts')).takeAttempt(line);
    case 'commit':
      return (await import('./runs/commit')).commitCommand(line);
    case 'restore':
      return restoreRun(line);
    case 'export':
      return printExport(line);
    case 'delete':
      return removeRun(line);
    case 'storage':
      return (await import('./runs/storage')).printStorage(line);
    case 'clean':
      return (await import('./runs/storage')).clean(line);
    case 'adopt':
      return (await import('./runs/storage')).adopt(line);
    case 'backlog':
      return (await import('./backlog/commands')).backlogCommand(line);
    case 'mcp':
      return (await import('./mcp')).mcpCommand(line);
    case 'acp':
      return (await import('./acp')).serveEditor(line);
    case 'worker':
      return (await import('./backlog/temporal')).workerCommand(line);
    case 'doctor':
      return (await import('./doctor')).runDoctor(line);
    case 'help':
      console.log(USAGE);
      return EXIT.done;
    case 'version':
      console.log(version);
      return EXIT.done;
    default:
      throw new Refusal(`${line.command ? `There is no command ${line.command}.\n\n` : ''}${USAGE}`);
  }
}

async function main(): Promise<number> {
  try {
    await setUpNetwork(process.env);
    return await dispatch(parseCommandLine(process.argv.slice(2)));
  } catch (error) {
    printErr(messageOf(error));
    return error instanceof Refusal ? EXIT.usage : EXIT.failed;
  }
}

// V8 would spend a second optimising the shell grammar, which parses no faster for it, and the exit would wait.
setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');

allowEarlyReaderExit();
// A command that ends with its work still pending must not look like a success.
process.exitCode = EXIT.failed;
void main().then((status) => (process.exitCode = status));
