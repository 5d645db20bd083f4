import { byAgent, call, hang, type Script, type Turn } from './model-server';
import { write } from './scripts';

const ROOMS = `export const rooms = [{ id: 1, name: 'Garden room', booked: false }];

export function book(id) {
  const room = rooms.find((candidate) => candidate.id === id);
  if (!room || room.booked) return false;
  room.booked = true;
  return true;
}
`;

const ROOMS_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { book } from './rooms.mjs';

test('a room is booked only once', () => assert.deepEqual([book(1), book(1)], [true, false]));
`;

const SERVER = `import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { rooms } from './api/rooms.mjs';

const server = createServer((request, response) =>
  response.end(request.url === '/rooms' ? JSON.stringify(rooms) : readFileSync('web/index.html')),
);
server.listen(0, '127.0.0.1', () => console.log(\`http://127.0.0.1:\${server.address().port}/\`));
`;

const DESIGN = `# Hotel booking

\`\`\`mermaid
flowchart LR
  page[web/index.html] --> server[server.mjs] --> rooms[api/rooms.mjs]
\`\`\`

- \`GET /rooms\` lists the rooms.
- \`book(id)\` is true once for each room.
`;

const delegate = (name: string, task: string, more = {}) => call('DelegateTask', { name, task, ...more });
const history = (turn: Turn) => JSON.stringify(turn.body.messages);
const addressIn = (turn: Turn) => /http:\/\/127\.0\.0\.1:\d+\//.exec(history(turn))?.[0];
const hasEnded = (turn: Turn, name: string) => history(turn).split(`<result from=\\"${name}\\"`).length - 1;
const hasCalled = (turn: Turn, text: string) =>
  turn.body.messages.some((message) => JSON.stringify(message.tool_calls ?? []).includes(text));

/** The coordinator's replies follow from its mail, since a user's stop or message changes how often it wakes. */
function coordinate(turn: Turn, withSlowAgent: boolean) {
  const documents = /design documents in (\S+)\/\./.exec(turn.task)?.[1];
  if (turn.step === 0) return { text: 'First the contracts.', calls: [write(`${documents}/design.md`, DESIGN)] };
  if (turn.step === 1) {
    return [
      delegate('Backend', `Build the API in api/. See ${documents}/design.md.`, { budget: 3 }),
      delegate('Frontend', `Build the page in web/. See ${documents}/design.md.`, { budget: 2 }),
      ...(withSlowAgent ? [delegate('research', 'Compare other booking sites.')] : []),
    ];
  }
  if (!hasEnded(turn, 'Backend') || !hasEnded(turn, 'Frontend')) return 'Waiting for the leads.';
  if (!hasCalled(turn, 'Wire the parts')) return delegate('wiring', 'Wire the parts together, test and start the app.');
  if (!hasEnded(turn, 'wiring')) return 'Waiting for the wiring.';
  if (!history(turn).includes('the page is blank')) {
    if (!hasCalled(turn, 'OpenUrl')) return call('OpenUrl', { url: addressIn(turn) });
    return `The hotel app is **built and running** at ${addressIn(turn)}\n\n- API: \`api/rooms.mjs\`\n- Tests: 1 passed`;
  }
  if (!hasCalled(turn, 'is blank')) return call('SendMessage', { to: 'Frontend', message: 'The page is blank.' });
  return hasEnded(turn, 'Frontend') < 2 ? 'Waiting for the fix.' : 'Fixed: the page now has its heading.';
}

function leadBackend(turn: Turn) {
  const tester = { name: 'api-tester', description: 'Tests an API.', prompt: 'You test.', tools: ['Write', 'Bash'] };
  if (turn.step === 0) return delegate('handlers', 'Write api/rooms.mjs.');
  if (!hasEnded(turn, 'handlers')) return 'Waiting for the handlers.';
  if (!hasCalled(turn, 'api-tester')) {
    return [call('DefineSubagent', tester), delegate('api-tests', 'Test api/rooms.mjs.', { agent: 'api-tester' })];
  }
  return hasEnded(turn, 'api-tests') ? 'The API is built, and its test passes.' : 'Waiting for the tests.';
}

function leadFrontend(turn: Turn) {
  if (turn.step === 0) return delegate('page', 'Write web/index.html.');
  if (turn.news.includes('The page is blank.')) return call('SendMessage', { to: 'page', message: 'Add the heading.' });
  return turn.news.includes('<result') ? 'The page is ready.' : 'Waiting.';
}

function writePage(turn: Turn) {
  if (turn.step === 0) return write('web/index.html', '<!doctype html>\n<body></body>\n');
  if (!turn.news.includes('Add the heading.')) return 'web/index.html is written.';
  return call('Edit', { file_path: 'web/index.html', old_string: '<body>', new_string: '<body><h1>Hotel</h1>' });
}

export const HOTEL_TASK = 'agent budget 10. Build a hotel booking app with an API and a web page';

/**
 * Three levels of agents build an app that passes its own test, and fix it after "the page is blank". `api-tests`,
 * made by DefineSubagent, and `wiring` run commands. With `withSlowAgent`, `research` never ends until it is stopped.
 */
export function hotelStory({ withSlowAgent = false } = {}): Script {
  const others = byAgent({
    handlers: [{ text: 'Adding the availability check.', calls: [write('api/rooms.mjs', ROOMS)] }, 'Wrote the rooms.'],
    'api-tests': [
      write('api/rooms.test.mjs', ROOMS_TEST),
      call('Bash', { command: 'node --test api/rooms.test.mjs' }),
      'The test passes.',
    ],
    research: [hang],
  });
  const wire: Script = (turn) => {
    if (turn.step === 0) return write('server.mjs', SERVER);
    if (turn.step === 1) return call('Bash', { command: 'node server.mjs', run_in_background: true });
    return addressIn(turn) ? `It runs at ${addressIn(turn)}` : call('BashOutput', { id: 'p1' });
  };
  const roles: Record<string, Script> = {
    root: (turn) => coordinate(turn, withSlowAgent),
    Backend: leadBackend,
    Frontend: leadFrontend,
    page: writePage,
    wiring: wire,
  };
  return (turn) => (roles[turn.agent] ?? others)(turn);
}
