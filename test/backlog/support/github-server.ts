import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { branchRules } from './github-rules';
import { startService, type Answer, type Seen } from './service';

const ACTIONS = 'github-actions[bot]';
const USERS = {
  'swarm-token': 'swarm-bot',
  'friend-token': 'friend',
  'member-token': 'member',
  'stranger-token': 'mallory',
  'private-token': 'shy',
  'actions-token': ACTIONS,
};
const NOT_FOUND = { status: 404, body: { message: 'Not Found' } };
const invalid = (message: string) => ({ status: 422, body: { message } });

/** The part of GitHub's REST API that Swarm uses, for acme/app. Pull requests are merged in the bare repository. */
export async function startGitHub(bare?: { path: string; env: Record<string, string | undefined> }) {
  const [issues, comments, pulls] = [[], [], []];
  const hooks = { onMerge: undefined as (() => void) | undefined };
  const clock = { ahead: 0 };
  const now = () => new Date(Date.now() + clock.ahead).toISOString().replace(/\.\d+/, '');
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: bare.path, env: bare.env, encoding: 'utf8' }).trim();
  let ids = 9000;
  const rules = await branchRules(git);

  const authored = (login: string) => ({
    id: ++ids,
    user: { login, type: login === ACTIONS ? 'Bot' : 'User' },
    author_association: ['mallory', ACTIONS].includes(login) ? 'NONE' : 'MEMBER',
    updated_at: now(),
  });
  const add = (login: string, fields: object) => {
    const issue = { ...authored(login), number: issues.length + 1, state: 'open', labels: [], blockers: [], ...fields };
    issues.push(issue);
    return issue;
  };
  const shown = ({ blockers, labels, ...issue }) => ({
    ...issue,
    labels: labels.map((name) => ({ name })),
    comments: comments.filter((comment) => comment.issue === issue.number).length,
    issue_dependencies_summary: {
      blocked_by: blockers.filter(({ state }) => state === 'open').length,
      total_blocked_by: blockers.length,
      total_blocking: issues.filter((other) => other.blockers.some(({ id }) => id === issue.id)).length,
    },
    html_url: `${service.url}/acme/app/issues/${issue.number}`,
    repository_url: `${service.url}/repos/acme/app`,
  });
  const shownPull = (pull) => ({
    ...pull,
    merged: Boolean(pull.merged_at),
    base: { ref: pull.base },
    head: { sha: pull.sha ?? git('rev-parse', pull.branch) },
  });

  function route({ method, url, body }: Seen, login: string): Answer {
    const [, path] = /^\/repos\/acme\/app(\/.*|)$/.exec(decodeURIComponent(url.pathname)) ?? [];
    if (url.pathname === '/repos/acme/other/issues/77')
      return { body: { ...shown(issues.find(({ moved }) => moved)), number: 77 } };
    const ruled = path !== undefined && method === 'GET' && rules.route(path, url, login === ACTIONS);
    if (ruled) return ruled;
    const [number] = /\d+/.exec(path ?? '') ?? [];
    const issue = issues[Number(number) - 1];
    const pull = pulls.find((one) => one.number === Number(number));
    const comment = comments.find(({ id }) => id === Number(number));
    const query = Object.fromEntries(url.searchParams);
    const name = `${method} ${path?.replace(/\d+/, 'N').replace(/labels\/.+/, 'labels/NAME')}`;
    if (body?.body?.length > 65_536) return invalid('Body is too long (maximum is 65536 characters)');
    if (name.includes('/issues/N') && !issue) return NOT_FOUND;
    if (name.includes('/issues/N') && issue.moved)
      return { status: 301, headers: { location: `${service.url}/repos/acme/other/issues/77` } };
    if (name.includes('/issues/N') && issue.deleted)
      return { status: 410, body: { message: 'This issue was deleted' } };
    // Of the changes to comments and dependencies, only a new comment is known to count as an update.
    if (name.includes('/issues/N') && method !== 'GET' && !name.includes('dependencies')) issue.updated_at = now();
    if (name.includes('/comments/N') && !comment) return NOT_FOUND;

    switch (name) {
      case 'GET /issues': {
        const state = query.state ?? 'open';
        const labelled = issues.filter(({ labels }) => !query.labels || labels.includes(query.labels));
        const listed = labelled.filter((one) => !one.deleted && !one.moved && (state === 'all' || one.state === state));
        return paged(url, query.direction === 'asc' ? listed : listed.reverse(), shown);
      }
      case 'POST /issues':
        return { status: 201, body: shown(add(login, body)) };
      case 'GET /issues/N':
        return { body: shown(issue) };
      case 'PATCH /issues/N':
        return { body: shown(Object.assign(issue, { state_reason: null }, body)) };
      case 'POST /issues/N/labels':
        return { body: (issue.labels = [...new Set([...issue.labels, ...body.labels])]) };
      case 'DELETE /issues/N/labels/NAME': {
        const label = path.split('/').at(-1);
        return issue.labels.includes(label)
          ? { body: (issue.labels = issue.labels.filter((one) => one !== label)) }
          : NOT_FOUND;
      }
      case 'GET /issues/N/comments':
        return paged(
          url,
          comments.filter((one) => one.issue === issue.number),
        );
      case 'POST /issues/N/comments':
        comments.push({ ...authored(login), issue: issue.number, body: body.body });
        return { status: 201, body: comments.at(-1) };
      case 'PATCH /issues/comments/N':
        return { body: Object.assign(comment, body, { updated_at: now() }) };
      case 'DELETE /issues/comments/N':
        comments.splice(comments.indexOf(comment), 1);
        return { status: 204 };
      case 'GET /issues/N/dependencies/blocked_by':
        return paged(url, issue.blockers.map(shown));
      case 'POST /issues/N/dependencies/blocked_by': {
        const blocker = issues.find(({ id }) => id === body.issue_id);
        if (!blocker || issue.blockers.includes(blocker)) return invalid('Validation failed');
        issue.blockers.push(blocker);
        return { status: 201, body: shown(issue) };
      }
      case 'GET /pulls': {
        const matches = (pull) =>
          `acme:${pull.branch}` === query.head && pull.base === query.base && pull.state === query.state;
        return paged(url, pulls.filter(matches).map(shownPull));
      }
      case 'POST /pulls': {
        if (pulls.some((pull) => pull.branch === body.head && pull.state === 'open'))
          return invalid('A pull request already exists');
        // Pull requests take their numbers from the issues, and are listed among them.
        const { number } = add(login, { title: body.title, pull_request: {} });
        pulls.push({
          number,
          branch: body.head,
          base: body.base,
          state: 'open',
          html_url: `${service.url}/acme/app/pull/${number}`,
        });
        return { status: 201, body: shownPull(pulls.at(-1)) };
      }
      case 'GET /pulls/N':
        return pull ? { body: shownPull(pull) } : NOT_FOUND;
      case 'PUT /pulls/N/merge':
        return merge(pull, body);
      default:
        return NOT_FOUND;
    }
  }

  function merge(pull, { sha, merge_method }): Answer {
    if (pull.state !== 'open') return { status: 405, body: { message: 'Pull Request is not mergeable' } };
    if (sha !== git('rev-parse', pull.branch)) return { status: 409, body: { message: 'Head branch was modified.' } };
    const message = rules.refusal(sha, merge_method);
    if (message) return { status: 405, body: { message } };
    const parents = ['-p', pull.base, ...(merge_method === 'merge' ? ['-p', sha] : [])];
    const tree = git('merge-tree', '--write-tree', pull.base, sha);
    git(
      'update-ref',
      `refs/heads/${pull.base}`,
      git('commit-tree', tree, ...parents, '-m', `Merge pull request #${pull.number}`),
    );
    Object.assign(pull, { state: 'closed', merged_at: now(), sha, merge_commit_sha: git('rev-parse', pull.base) });
    hooks.onMerge?.();
    return { body: { merged: true, sha: pull.merge_commit_sha } };
  }

  const service = await startService((request) => {
    const login = USERS[request.headers.authorization?.replace(/^token /, '')];
    if (!login) return { status: 401, body: { message: 'Bad credentials' } };
    const self =
      login === ACTIONS ? { status: 403, body: { message: 'Resource not accessible' } } : { body: { login } };
    const answer = request.url.pathname === '/user' ? self : route(request, login);
    if (login === ACTIONS && answer.body) answer.body = JSON.parse(JSON.stringify(answer.body), hidePrivateMember);
    if (request.writes || answer.status) return answer;
    const etag = `"${createHash('sha1').update(JSON.stringify(answer.body)).digest('hex')}"`;
    return request.headers['if-none-match'] === etag
      ? { status: 304 }
      : { ...answer, headers: { ...answer.headers, etag } };
  });
  /** How many requests the rate limit has counted. */
  const counted = () => service.requests.filter(({ status }) => status !== 304).length;
  return Object.assign(service, { issues, comments, pulls, clock, rules, hooks, add, merge, counted });
}

/** An app's token cannot see who is a member in private. */
function hidePrivateMember(_: string, value) {
  return value?.user?.login === 'shy' ? { ...value, author_association: 'CONTRIBUTOR' } : value;
}

function paged(url: URL, all: unknown[], show = (item) => item): Answer {
  const [page, size] = [
    Number(url.searchParams.get('page') ?? 1),
    Math.min(100, Number(url.searchParams.get('per_page') ?? 30)),
  ];
  const next = new URL(url);
  next.searchParams.set('page', String(page + 1));
  return {
    body: all.slice((page - 1) * size, page * size).map(show),
    headers: page * size < all.length ? { link: `<${next}>; rel="next"` } : {},
  };
}
