import { applyPatch } from './apply-patch';
import { askUser } from './ask-user';
import { bash } from './bash';
import { bashOutput } from './bash-output';
import { defineSubagent } from './define-subagent';
import { delegateTask } from './delegate-task';
import { diagnostics } from './diagnostics';
import { edit } from './edit';
import { glob } from './glob';
import { grep } from './grep';
import { killShell } from './kill-shell';
import { listAgents } from './list-agents';
import { ls } from './ls';
import { multiEdit } from './multi-edit';
import { openUrl } from './open-url';
import { read } from './read';
import { sendMessage } from './send-message';
import { stopAgent } from './stop-agent';
import { todoWrite } from './todo-write';
import type { Tool } from './tool';
import { wait } from './wait';
import { webFetch } from './web-fetch';
import { write } from './write';

export const BUILT_IN_TOOLS: readonly Tool[] = [
  read,
  write,
  edit,
  multiEdit,
  applyPatch,
  glob,
  ls,
  grep,
  bash,
  bashOutput,
  killShell,
  openUrl,
  webFetch,
  diagnostics,
  todoWrite,
  defineSubagent,
  delegateTask,
  wait,
  sendMessage,
  listAgents,
  stopAgent,
  askUser,
];
