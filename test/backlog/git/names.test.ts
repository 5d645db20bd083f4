import { expect, test } from 'vitest';
import { gitHubRepositoryAt } from '../../../src/backlog/git/pull-requests';
import { BacklogConfig } from '../../../src/definitions/config/backlog-config';

test.each([
  ['git@github.com:acme/app.git', 'acme/app'],
  ['https://token@github.com/acme/my.app/', 'acme/my.app'],
  ['ssh://git@ssh.github.com:443/acme/app.git', 'acme/app'],
  ['git@github.com-work:acme/app.git', 'acme/app'],
  ['github-work:acme/app', 'acme/app'],
  ['https://github.com.example.com/acme/app', undefined],
  ['/srv/github.com/acme/app', undefined],
])('the remote %s is the GitHub repository %s', (url, name) => {
  expect(gitHubRepositoryAt(url, {})).toBe(name);
});

test.each(['main', 'Master', 'refs/heads/main'])('%s cannot be the branch to merge into', (branch) => {
  expect(() => BacklogConfig.parse({ branch })).toThrow('never merges');
});
