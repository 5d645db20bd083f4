// What a file's name tells of where it came from. Names have forward slashes, and a folder's ends in one.

const INSTALLED =
  /(?:^|\/)(?:node_modules|bower_components|\.?venv|site-packages|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.tox|\.gradle|\.pnpm-store)\//;
const BUILT =
  /(?:^|\/)(?:dist|build|_build|out|target|obj|coverage|htmlcov|te?mp|logs?|\.(?:cache|next|nuxt|svelte-kit|turbo|output|parcel-cache))\/|\.(?:log|tmp|pid|out|min\.js|map)$/;
const SOURCE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|py|rb|go|rs|java|kts?|scala|swift|dart|php|cs|fs|[ch](?:pp|c|xx)?|mm?|exs?|erl|hs|clj|lua|pl|r|zig|sh|sql|graphql|proto|s?css|less|html)$/i;

/** Installed packages, and their tools' caches. */
export const isInstalled = (name: string) => INSTALLED.test(name);

/** Installed packages, build output or a log. */
export const isGenerated = (name: string) => INSTALLED.test(name) || BUILT.test(name);

export const looksLikeSource = (name: string) => SOURCE.test(name) && !isGenerated(name);

/** An installed file's folder of packages, so that a list need not name each. */
export function packageFolderOf(name: string): string {
  const match = INSTALLED.exec(name);
  return match ? name.slice(0, match.index + match[0].length) : name;
}
