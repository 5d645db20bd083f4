/** What the demo's agents write. */
export const APP = {
  design: `# Hotel booking

\`\`\`mermaid
flowchart LR
  page[web/index.html] --> server[server.mjs] --> rooms[api/rooms.mjs]
\`\`\`

| Request | Answer |
|---|---|
| \`GET /rooms\` | \`[{ id, name, price, booked }]\` |
| \`POST /rooms/:id\` | 200, or 409 when the room is taken |

Backend owns \`api/\` and Frontend owns \`web/\`. One agent wires them together at the end.
`,

  rooms: `export const rooms = [
  { id: 1, name: 'Garden room', price: 120, booked: false },
  { id: 2, name: 'Harbour suite', price: 240, booked: false },
  { id: 3, name: 'Attic studio', price: 95, booked: false },
];

export function book(id) {
  const room = rooms.find((candidate) => candidate.id === id);
  if (!room) return false;
  room.booked = true;
  return true;
}
`,

  test: `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { book } from './rooms.mjs';

test('a room is booked only once', () => assert.deepEqual([book(1), book(1)], [true, false]));
test('an unknown room cannot be booked', () => assert.equal(book(99), false));
`,

  page: `<!doctype html>
<meta charset="utf-8" />
<title>Hotel Swarm</title>
<link rel="stylesheet" href="style.css" />
<h1>Hotel Swarm</h1>
<ul></ul>
<script type="module">
  async function show() {
    const rooms = await (await fetch('rooms')).json();
    document.querySelector('ul').replaceChildren(...rooms.map(row));
  }

  function row({ id, name, price, booked }) {
    const item = document.createElement('li');
    const button = document.createElement('button');
    button.textContent = booked ? 'Booked' : 'Book';
    button.disabled = booked;
    button.onclick = () => fetch(\`rooms/\${id}\`, { method: 'POST' }).then(show);
    item.append(\`\${name}, $\${price} a night\`, button);
    return item;
  }

  show();
</script>
`,

  style: `body { max-width: 32rem; margin: 4rem auto; font: 1.1rem system-ui; }
ul { padding: 0; }
li { display: flex; justify-content: space-between; padding: 1rem 0; border-top: 1px solid #ddd; }
button { padding: 0.3rem 1rem; font: inherit; }
`,

  server: `import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { book, rooms } from './api/rooms.mjs';

const server = createServer(({ method, url }, response) => {
  if (url === '/rooms') return response.end(JSON.stringify(rooms));
  if (method === 'POST') return response.writeHead(book(Number(url.split('/')[2])) ? 200 : 409).end();
  const [file, type] = url === '/style.css' ? ['style.css', 'text/css'] : ['index.html', 'text/html'];
  response.writeHead(200, { 'content-type': type }).end(readFileSync(\`web/\${file}\`));
});

server.listen(0, '127.0.0.1', () => console.log(\`Listening on http://127.0.0.1:\${server.address().port}/\`));
`,
};
