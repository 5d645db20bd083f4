const SECRET_NAME =
  /pass(?:w|phrase|code|_|$)|secret|token(?!i[sz])|credential|private|salt|pepper|(?:key|auth|pwd|pswd?|(?:^|_)(?:pw|pin|pat|dsn|seed|mnemonic|cookie))s?(?:_|$)/;
/** Names that say something about a secret, or have nothing to do with one. */
const ORDINARY_NAME =
  /(?:^|_)(?:host|hostname|port|name|user|username|email|domain|region|zone|bucket|database|db|schema|model|env|environment|mode|level|version|image|tag|branch|dir|path|file|home|locale|lang|timezone|tz|provider|driver|type|method|algorithm|header|prefix|issuer|audience|scopes?|enabled|length|ttl|timeout|expiry|expiration|in|seconds|minutes|days|rounds|limit|options|registry|storage|store|hasher|backend|strategy|policy|format|encoding|charset|collation|acl|module|class|field|route|(?:max|min)_\w+|(?:cache|sort|partition|primary|routing)_key)$/;
const SECRET_OF = /(?:password|secret|token)_(?:db|database|user|email)$/;
/** Names that always mean a credential. `TOKEN_KEY` or `SESSION_COOKIE` as often names where one is stored. */
const CREDENTIAL_NAME =
  /(?:pass(?:word|wd|phrase|code)?|pwd?|pswd?|secret|token|salt|pepper|(?:api|secret|private|access|signing|encryption|master|license)_?key(?:_base)?)s?$/;
const STAGE = /_(?:dev|development|test|stage|staging|prod|production|live|local)(?:_(?:env|environment|mode))?$/;

export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  return SECRET_NAME.test(words) && (!ORDINARY_NAME.test(words) || SECRET_OF.test(words));
}

export function isCredentialName(name: string): boolean {
  const words = wordsOf(name);
  return CREDENTIAL_NAME.test(words) || SECRET_OF.test(words);
}

export function isOrdinaryName(name: string): boolean {
  const words = wordsOf(name);
  return ORDINARY_NAME.test(words) && !SECRET_NAME.test(words);
}

/** Whether a variable or a tool's setting is a secret. `USE_AUTH=1` and `RANDOM_SEED=42` are not. */
export function isSecretSetting(name: string, value: string): boolean {
  if (looksRandom(value)) return SECRET_NAME.test(wordsOf(name));
  return isSecretName(name) && (isCredentialName(name) || !/^["']?(?:\d*|true|false)["']?$/i.test(value.trim()));
}

/** Whether the text looks generated, and not like a word or a name. */
export function looksRandom(text: string): boolean {
  return (text.match(/[a-z\d+]{8,}/gi) ?? []).some(
    (run) => (run.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 2 || (run.match(/[a-z][A-Z]/g)?.length ?? 0) >= 4,
  );
}

/** The name in snake case, without numbers or a last word such as `prod`, which do not change its meaning. */
function wordsOf(name: string): string {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, '_').toLowerCase();
  return words.replace(/_?\d{1,9}(?=_|$)/g, '').replace(STAGE, '');
}
