import { existsSync } from 'node:fs';
import path from 'node:path';
import { isCredentialName, isOrdinaryName, isSecretName, looksRandom } from '../workspace/files/secret-names';
import type { Environment } from '../workspace/paths/storage';
import { secretVariables } from '../workspace/sandbox/credentials';

export interface Secret {
  /** The name that the secret's mask shows. */
  name: string;
  value: string;
  /** For a value that ordinary text also holds, such as `postgres`: the pattern that must come just before it. */
  after?: string;
  /** A word of the user's own choice, which needs no `after` in a project that has no other use for it. */
  isWord?: boolean;
}

const SHORTEST_ANYWHERE = 6;

/** A setting that is commented out still holds its value. */
const ASSIGNMENT = /^(?:[ \t#;]*(?:export[ \t]+)?([^\s=#;]+)[ \t]*=|[ \t]*([\w.-]+):[ \t])(.*)/;
const QUOTED = /^(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`)[ \t]*(?:#.*)?$/;
const SEVERAL_LINES = /^(?:export )?([\w.-]+) ?= ?(?:"([^"\n]*\n[^"]*)"|'([^'\n]*\n[^']*)')/gm;
const URL_PASSWORD = /:\/\/([^\s:/@]*):([^\s/]{1,500}|(?!\d+\/)[^\s@]{1,500})@/g;
const INNER_SETTING = /[?&; ](\w{0,30}(?:password|pwd|key|token|secret|sig|signature))=([^\s;&]+)/gi;
const REFERENCE = /^(?:\$\{\w+\}|\$[A-Z_]+|\$\(.*\))$/;

/** A login with no scheme, as Go's database drivers and Oracle's take it. */
const BARE_LOGIN = /^([\w.-]{1,100}[:/])(.{1,500})@(?:(?:tcp|unix)?\(|\/|[\w.-]+(?::\d+)?\/|[\w.-]+:\d+$)/;
/** Redis takes a lone word before the `@` for the password, and web services take it for a token. */
const LONE_PASSWORD = /^(?:(?:redis|valkey)s?:\/\/|https?:\/\/(?=[^@]{8})(?=[^@]*\d))([^\s:/@]{1,500})@/i;

/** What comes between a name and its value, also inside a JSON string. */
const IS_SET_TO = /(?:\\?["'])?[ \t]*(?:=>?|:)[ \t]*(?:\\?["'`])?/.source;
const ANY_PASSWORD = `(?:[Pp]ass(?:word|wd)?|PASS(?:WORD|WD)?|[Ss]ecret|SECRET)${IS_SET_TO}`;

/** One word, or two as source code joins them. */
const WORD = /^(?=.{1,12}$)(?:[A-Z]+|[A-Za-z][a-z]*(?:[A-Z_][a-z]+)?)$/;
const IDENTIFIER = /^(?=.{1,32}$)[@_]{0,2}[a-z]+(?:[_.:/-]{1,2}[a-z]+){0,2}(?:[_.:-]?v\d)?$/i;
const PATH = /^(?:\.{1,2}|~)?\/[\w./-]*$/;
const PASSPHRASE = /^(?=.{20})[a-z_-]+$/i;

const NO_VALUE = /^(?:true|false|yes|no|on|off|null|none|undefined|include|omit|same-origin|[01]|)$/i;
/** What development set-ups and templates use for a password. */
const STOCK_VALUE =
  /^(?:password|passwd|secret|change[-_]?(?:me|it|this)|example|default|testing|development|production|staging|localhost|postgres(?:ql)?|mariadb|mongodb|rabbitmq|elastic|docker|administrator|placeholder|your[-_ ][a-z_ -]*|<.*>|(.)\1*|\d{1,7})$/i;

/** The values in a secret file that are worth hiding. `true`, `3000` and `http://localhost` are not. */
export function secretsIn(file: string, saved: string): Secret[] {
  const text = saved.replace(/\r\n?/g, '\n');
  const name = path.basename(file).toLowerCase();
  const lines = text.split('\n');
  if (name === '.git-credentials') return lines.flatMap((line) => inAddress('git-credentials', line.trim()));
  if (name === '.netrc') {
    const passwords = [...text.matchAll(/\b(?:password|account)\s+(?:"([^"\n]+)"|(\S+))/g)];
    return passwords.map(([, quoted, bare = '']) => password('netrc', quoted ?? bare, '(?:password|account)\\s+"?'));
  }
  if (/\.(?:pem|key)$/.test(name) || !/\.env|\.vars|env$|rc$/.test(name)) return inKeyFile(name, lines);

  const settings = lines.flatMap(settingsIn);
  // A password that is also the user's name, or the project's, is all over the project.
  const ordinary = new Set(settings.filter(([key]) => isOrdinaryName(key)).map(([, value]) => value));
  for (const folder of path.dirname(file).split(path.sep)) ordinary.add(folder);
  const long = [...text.matchAll(SEVERAL_LINES)].flatMap(([, key = '', double, single = '']) =>
    inLines(key, (double ?? single).split('\n'), isSecretName(key)),
  );
  const bare = lines.flatMap((line) => (/^[\w+/-]{16,}$/.test(line) && looksRandom(line) ? { name, value: line } : []));
  return [...settings.flatMap(([key, value]) => inSetting(key, value, ordinary)), ...long, ...bare];
}

/** The secrets among the user's variables: only keys and tokens, since output is full of the others' words. */
export function secretsAmong(env: Environment): Secret[] {
  return secretVariables(env).flatMap((name) => {
    const value = env[name]?.trim() ?? '';
    return looksRandom(value) && !existsSync(value) ? { name, value } : [];
  });
}

/** Each way in which a program may read the line. */
function settingsIn(line: string): [name: string, value: string][] {
  const [, beforeEquals, beforeColon, rest = ''] = ASSIGNMENT.exec(line) ?? [];
  // npm puts the registry in front of the name.
  const name = (beforeEquals ?? beforeColon)?.split(':').at(-1);
  if (!name) return [];
  const given = rest.trim();
  const [quoted, double, single, backtick] = QUOTED.exec(given) ?? [];
  const value = quoted ? (double ?? single ?? backtick ?? '') : (given.split(/[ \t]#/)[0] ?? '').trim();
  const readings = [
    /^\$\{\w+:?[-=](.*)\}$/.exec(value)?.[1] ?? value,
    double?.replace(/\\(["\\$`])/g, '$1'),
    quoted ? undefined : /^([^#]{8,})#/.exec(value)?.[1],
  ];
  return [...new Set(readings)].flatMap((reading) => (reading ? [[name, reading]] : []));
}

function inSetting(name: string, value: string, ordinary: Set<string>): Secret[] {
  if (NO_VALUE.test(value) || REFERENCE.test(value) || /^["']?-----BEGIN [A-Z ]+-----$/.test(value)) return [];
  const isNamed = isSecretName(name);
  if (/^[a-z][\w+:.-]{0,30}:\/\//i.test(value)) return inAddress(name, value, ordinary);
  const parts = [
    ...innerSettings(name, value, ordinary),
    ...(value.includes('\\n') ? inLines(name, value.split(/(?:\\r)?\\n/), false) : []),
  ];
  const [, user, login] = BARE_LOGIN.exec(value) ?? [];
  if (user && login && !REFERENCE.test(login) && (!isOrdinaryName(name) || /database|db/i.test(name))) {
    parts.push(password(`${name}.password`, login, literal(user), new Set([user.slice(0, -1), ...ordinary])));
  }
  const after = literal(name) + IS_SET_TO;
  const isPath = PATH.test(value) && !looksRandom(value);
  if (isNamed && !(isPath && (/\.\w{1,8}$/.test(value) || /ur[il]$|endpoint$/i.test(name)))) {
    const isInSource = isPath || (!isCredentialName(name) && IDENTIFIER.test(value) && !looksRandom(value));
    return [isInSource ? { name, value, after } : password(name, value, after, ordinary), ...parts];
  }
  if (parts.length > 0 || isOrdinaryName(name)) return parts;
  // Under a name that tells nothing, whatever is not a plain word, number, host, address or path may be a secret.
  if (looksRandom(value)) return [{ name, value }];
  if (PASSPHRASE.test(value)) return [{ name, value, after }];
  const isPlain = /^[a-z_-]*$|^[\d.,:_-]*[a-z]{0,3}$|^[.~]?\.?\/|\s|,|^[\w@.-]+\.[a-z]+(?::\d+)?$/i.test(value);
  return value.length >= 12 && !isPlain && !isJoinedWords(value) ? [{ name, value }] : [];
}

/** Whether a value is plain words joined by punctuation, such as a model's name or a list of folders. */
function isJoinedWords(value: string): boolean {
  return value.split(/[_.:;/@-]/).every((word) => /^(?:[a-z]*|[a-z\d]{1,7}|\d{8})$/i.test(word));
}

/** Only the secret parts of an address, so that its host and port can still be read. */
function inAddress(name: string, address: string, ordinary?: Set<string>): Secret[] {
  const passwords = [...address.matchAll(URL_PASSWORD)].flatMap(([, user = '', value = '']) =>
    REFERENCE.test(value)
      ? []
      : [...new Set([value, decoded(value)])].map((one) =>
          password(`${name}.password`, one, `://${literal(user)}:`, new Set([user, ...(ordinary ?? [])])),
        ),
  );
  const [, lone] = LONE_PASSWORD.exec(address) ?? [];
  if (lone && !REFERENCE.test(lone)) passwords.push(password(`${name}.password`, lone, '://', ordinary));
  const withoutHost = address.replace(/(?<=:\/\/(?:[^/]{0,500}@)?)[^/@?]+(?=[/?]|$)/, '');
  const isToken = (part: string) => looksRandom(part) || /hook|secret|token|dsn/i.test(name);
  const tokens = (withoutHost.match(/[\w+=-]{16,}/g) ?? []).filter((part) => !/=./.test(part) && isToken(part));
  return [
    ...passwords,
    ...innerSettings(name, address, ordinary),
    ...tokens.map((value) => ({ name: `${name}.token`, value })),
  ];
}

/** The secrets among the settings of a query or a connection string. */
function innerSettings(name: string, value: string, ordinary?: Set<string>): Secret[] {
  return [...value.matchAll(INNER_SETTING)].flatMap(([, key = '', inner = '']) =>
    NO_VALUE.test(inner) || REFERENCE.test(inner) ? [] : password(`${name}.${key}`, inner, `${key}=`, ordinary),
  );
}

/** The secrets in a key file. Certificates and public keys are not secret. */
function inKeyFile(name: string, lines: string[]): Secret[] {
  const filled = lines.filter((line) => line.trim());
  const [only = ''] = filled;
  if (filled.length === 1 && !only.includes('-----')) return [password(name, only.trim(), '^')];
  let isPublic = false;
  const hidden = lines.map((line) => {
    if (line.includes('-----BEGIN')) isPublic = !/PRIVATE|SECRET|STATIC/i.test(line);
    return isPublic ? '' : line;
  });
  return inLines(name, hidden, false);
}

/** One secret for each line of a long value, so that line numbers hold and any part of the whole is found. */
function inLines(name: string, lines: string[], wholeLines: boolean): Secret[] {
  return lines.flatMap((line, index) => {
    if (line.includes('-----')) return [];
    const text = line.trim();
    const isEncoded = /^[A-Za-z\d+/]{12,}={0,2}$/.test(text);
    const values =
      isEncoded || (wholeLines && text.length >= 12)
        ? [text]
        : (text.match(/[\w+/=-]{16,}/g) ?? []).filter(looksRandom);
    return values.map((value) => ({ name: `${name}.${index + 1}`, value }));
  });
}

function password(name: string, value: string, after: string, ordinary?: Set<string>): Secret {
  if (looksRandom(value)) return { name, value };
  if (value.length < SHORTEST_ANYWHERE || STOCK_VALUE.test(value) || ordinary?.has(value))
    return { name, value, after };
  // A word of the user's own choice is the same password under another name, as in a Compose file.
  return WORD.test(value) ? { name, value, after: `(?:${after}|${ANY_PASSWORD})`, isWord: true } : { name, value };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Escapes a text for use in a regular expression. */
export function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
