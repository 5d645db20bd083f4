import { byAgent, call, hang, type Call, type Script } from '../../test/support/model-server';

const ROOMS = `import { bookings, rooms } from './store.mjs';

export function listRooms() {
  return rooms;
}

export function book(roomId, from, to) {
  const booking = { id: bookings.length + 1, roomId, from, to };
  bookings.push(booking);
  return booking;
}
`;

const OVERLAP = `export function isFree(roomId, from, to) {
  return bookings
    .filter((other) => other.roomId === roomId)
    .every((other) => to <= other.from || other.to <= from);
}

export function book(roomId, from, to) {
  if (!isFree(roomId, from, to)) return undefined;`;

export const FILES = {
  'api/rooms.mjs': ROOMS,
  'api/store.mjs': 'export const rooms = [];\nexport const bookings = [];\n',
  'docs/design.md': '# Hotel booking\n\nA room is never booked twice for one night.\n',
  'package.json': '{ "name": "hotel", "type": "module" }\n',
};

const reply = (text: string, calls: Call[] = [], input = 9000) => ({ text, calls, tokens: { input, output: 450 } });
const delegate = (name: string, task: string, budget = 0) => call('DelegateTask', { name, task, budget });
const write = (file_path: string, content: string) => call('Write', { file_path, content });

/** Starts a reply and never ends it. */
const midSentence =
  (content: string): Script =>
  ({ response }) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`);
    return undefined;
  };

/** A run that comes to rest halfway: one team is done, one agent is writing, and one waits for approval. */
export const story = byAgent({
  root: [
    reply('The contracts are in `docs/design.md`. Two teams can now work side by side.', [
      delegate('Backend', 'Build the API in `api/`.', 4),
      delegate('Frontend', 'Build the page in `web/`.', 3),
    ]),
    reply('Waiting for the leads.'),
  ],
  Backend: [
    reply('', [
      delegate('handlers', 'Refuse bookings that overlap, as `docs/design.md` says.'),
      delegate('storage', 'Keep the bookings on disk.'),
      delegate('api-tests', 'Test the API.'),
    ]),
    reply('Waiting for the team.'),
  ],
  Frontend: [
    reply('', [delegate('page', 'Write the page.'), delegate('styles', 'Style the page.')]),
    reply('The page is ready.'),
    reply('The page is ready.'),
  ],
  page: [
    reply('', [write('web/index.html', '<h1>Hotel</h1>\n'), write('web/app.js', 'fetch("/rooms");\n')]),
    reply('Written.'),
  ],
  styles: [reply('', [write('web/style.css', 'h1 {\n  color: teal;\n}\n')]), reply('Styled.')],
  storage: [reply('', [call('Read', { file_path: 'api/store.mjs' })]), hang],
  'api-tests': [reply('', [call('Bash', { command: 'node --test api/*.test.mjs' })], 14_000)],
  handlers: [
    reply('', [call('Read', { file_path: 'docs/design.md' }), call('Read', { file_path: 'api/rooms.mjs' })]),
    reply(
      '',
      [
        call('Edit', {
          file_path: 'api/rooms.mjs',
          old_string: 'export function book(roomId, from, to) {',
          new_string: OVERLAP,
        }),
      ],
      21_000,
    ),
    midSentence('`book` now refuses a stay that **overlaps** another. Next I will check that'),
  ],
});
