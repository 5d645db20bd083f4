import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Masker } from '../../src/secrets/masker';
import { secretsIn } from '../../src/secrets/values';

function mask(content: string, text: string, name = '.env') {
  const masker = new Masker();
  for (const secret of secretsIn(`/work/hotelapp/${name}`, content)) masker.add(secret);
  return masker.replace(text, (found) => found.mask);
}

test.each([
  ['DB_PASSWORD=swordfishandchips', 'swordfishandchips'],
  ['DB_PASS2=swordfish3', 'swordfish3'],
  ['DB_PWD1=swordfish9', 'swordfish9'],
  ['SMTP_PSW=Winter2024!', 'Winter2024!'],
  ['ADMIN_PASSWORD_DEV_ENV=swordfish6', 'swordfish6'],
  ['DATABASE=app:Sup3rS3cret99@tcp(db:3306)/app', 'Sup3rS3cret99'],
  ['ORACLE=app/swordfish5@db:1521/app', 'swordfish5'],
  ['REDIS_URL=redis://swordfish7@cache:6379', 'swordfish7'],
  ['DB_PASS=hunter2 # the old one', 'hunter2'],
  ["export JWT_SECRET='two words'\r", 'two words'],
  ['PORT=1\rTOKEN=made-up-token\rDEBUG=1', 'made-up-token'],
  ['SECRET="say \\"when\\" now"', 'say "when" now'],
  ['# OLD_API_KEY=retired-value', 'retired-value'],
  ['apiKey: plain-value', 'plain-value'],
  ['PASSWORD=${OTHER:-fallback-one}', 'fallback-one'],
  ['PASSWORD=pässwörd-ünï', 'pässwörd-ünï'],
  ['PASSWORD_DB=sword-fish', 'sword-fish'],
  ['AUTH_HEADER="Bearer a1B2c3D4e5"', 'Bearer a1B2c3D4e5'],
  ['STRIPE=sk_4eC39HqLyjWD', 'sk_4eC39HqLyjWD'],
  ['DATABASE_URL=postgres://app:p%40ss-word@db:5432/app', 'p@ss-word'],
  ['REDIS_URL=redis://:redis-pw@cache', 'redis-pw'],
  ['FEED_URL=https://example.com/feed?api_key=feed-value&page=1', 'feed-value'],
  ['SLACK=https://hooks.example.com/services/T0/B0/a1B2c3D4e5F6g7H8i9', 'a1B2c3D4e5F6g7H8i9'],
  ['SENTRY_DSN=https://0a1b2c3d4e5f60718293@o1.example.com/7', '0a1b2c3d4e5f60718293'],
  ['CONNECTION=Server=db;User Id=sa;Password=Tr0ub4dor;', 'Tr0ub4dor'],
  ['KEY="-----BEGIN KEY-----\nTWFkZVVwS2V5TGluZQ==\n-----END KEY-----"', 'TWFkZVVwS2V5TGluZQ=='],
  ['KEY="-----BEGIN KEY-----\\nTWFkZVVwS2V5TGluZQ==\\n-----END KEY-----"', 'TWFkZVVwS2V5TGluZQ=='],
  ['//registry.example.com/:_authToken=made-up-token', 'made-up-token', '.npmrc'],
  ['[pypi]\npassword = made-up-token', 'made-up-token', '.pypirc'],
  ['machine example.com login me password made-up-token', 'made-up-token', '.netrc'],
  ['https://me:made-up-token@example.com', 'made-up-token', '.git-credentials'],
  ['0123456789abcdef\n', '0123456789abcdef', 'master.key'],
  ['TOKEN=made-up-token', 'made-up-token', '.env.production'],
  ['TOKEN=made-up-token', 'made-up-token', 'prod.env'],
])('%j hides %j', (content, value, name = '.env') => {
  expect(mask(content, `<${value}>`, name)).toMatch(/^<\[secret:[\w.-]+\]>$/);
});

test('ordinary settings are left alone', () => {
  const content = `DEBUG=true
PORT=3000
NODE_ENV=development
API_URL=http://localhost:3000/api/v1
NEXTAUTH_URL=https://hotel.example.com
AUTH_ENABLED=true
AUTH_PROVIDER=google
TOKEN_TTL=3600
MAX_TOKENS=4096
DB_HOST=db.internal.example.com
SMTP=smtp.example.com:587
TLS_KEY=./certs/server.key
MODEL=claude-sonnet-4-6
AWS_REGION=eu-central-1
GREETING="Welcome to the hotel"
CORS_ORIGINS=http://localhost:3000,http://localhost:5173
CORS_CREDENTIALS=include
TOKEN_STORAGE=localStorage
PASSWORD_HASHER=bcrypt
PASSWORD_RESET_URL=/reset-password
TOKENIZER=cl100k_base
MODEL_ID=claude-sonnet-4-5
DB_COLLATION=utf8mb4_unicode_ci
FLASK_APP=app:create_app
PYTHONPATH=src:tests:lib
DJANGO_SETTINGS_MODULE=config.settings.dev_local
S3_ACL=bucket-owner-full-control
API_KEY=
OTHER_KEY=\${API_KEY}
`;
  expect(mask(content, content)).toBe(content);
  const certificate = '-----BEGIN CERTIFICATE-----\nTWFkZVVwS2V5TGluZQ==\n-----END CERTIFICATE-----\n';
  expect(mask(certificate, certificate, 'ca.pem')).toBe(certificate);
});

test.each(['postgres', 'test', '3000', 'secret', 'hotelapp', 'frontdesk', 'develop', 'jwtSecret'])(
  'the password %s is masked only after its name',
  (value) => {
    const content = `DB_USER=frontdesk\nDB_PASSWORD=${value}\nDB_URL=pg://me:${value}@db`;
    const masked = mask(content, `${value} DB_PASSWORD=${value} { DB_PASSWORD: '${value}' } pg://me:${value}@db`);
    expect(masked).toBe(
      `${value} DB_PASSWORD=[secret:DB_PASSWORD] { DB_PASSWORD: '[secret:DB_PASSWORD]' } pg://me:[secret:DB_URL.password]@db`,
    );
    expect(mask(content, masked)).toBe(masked);
  },
);

test.each([
  ['TOKEN_KEY', 'access_token'],
  ['STORAGE_KEY', 'settings'],
  ['THEME_KEY', 'my-app:theme'],
  ['SESSION_COOKIE', 'session_id'],
  ['TLS_KEY', '/etc/certs/server'],
  ['MAGIC', 'correct-horse-battery-staple'],
])('%s=%s is masked only after its name', (name, value) => {
  const line = `${name}=${value}`;
  expect(mask(line, `src/${value}/a.js ${line}`)).toBe(`src/${value}/a.js ${name}=[secret:${name}]`);
  expect(mask(line, btoa(line))).toContain(`[secret:${name}:encoded]`);
});

test('a word is masked wherever it is given as a password', () => {
  const text = `POSTGRES_PASSWORD: swordfish { password: 'swordfish' } ${JSON.stringify('DB_PASS="swordfish"')}`;
  expect(mask('DB_PASS=swordfish', text)).toBe(text.replaceAll('swordfish', '[secret:DB_PASS]'));
});

test('a value is gone from any text, and masking again changes nothing', () => {
  const value = fc.stringMatching(/^[A-Z]\d[!-~]{6,40}$/).filter((one) => !one.includes("'"));
  fc.assert(
    fc.property(value, value, fc.string(), fc.string(), (one, other, before, between) => {
      const content = `A_KEY='${one}'\nB_KEY='${other}'`;
      const masked = mask(content, before + one + between + other + one);
      expect([masked.includes(one), masked.includes(other)]).toEqual([false, false]);
      expect(mask(content, masked)).toBe(masked);
    }),
    { seed: 11, numRuns: 300 },
  );
});
