import { readdirSync } from 'node:fs';
import path from 'node:path';
import { isFolder } from '../../workspace/paths/paths';

// What a file's name tells of where it came from. Names have forward slashes, and a folder's ends in one.

const INSTALLED =
  /(?:^|\/)(?:node_modules|bower_components|\.?venv|site-packages|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.tox|\.gradle|\.pnpm-store)\//;
const OUTPUT_FOLDER = /(?<=^|\/)(?:dist|build|_build|out|target|obj|coverage|htmlcov|te?mp|logs?)\//g;
const CACHE_OR_LOG =
  /(?:^|\/)\.(?:cache|next|nuxt|svelte-kit|turbo|output|parcel-cache)\/|\.(?:log|tmp|pid|out|min\.js|map|tsbuildinfo|eslintcache|coverage|pyc|o|class|DS_Store)$/;
const MANIFEST =
  /^(?:(?:package|composer|deno)\.json|(?:Cargo|pyproject)\.toml|setup\.py|go\.mod|pom\.xml|build\.(?:gradle(?:\.kts)?|sbt)|Gemfile|mix\.exs|pubspec\.yaml|CMakeLists\.txt|.*\.[cf]sproj)$/;
const SOURCE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|py|rb|go|rs|java|kts?|scala|swift|dart|php|cs|fs|[ch](?:pp|c|xx)?|mm?|exs?|erl|hs|clj|lua|pl|r|zig|sh|sql|graphql|proto|s?css|less|html)$/i;

/** Installed packages, and their tools' caches. */
export const isInstalled = (name: string) => INSTALLED.test(name);

/** Named like installed packages, build output or a log. `src/build/` is too, though it may hold source. */
export const mayBeGenerated = (name: string) =>
  INSTALLED.test(name) || CACHE_OR_LOG.test(name) || name.search(OUTPUT_FOLDER) >= 0;

/** Installed packages, a cache, a log, or in an output folder at the top of the project or of a package. */
export function isGenerated(name: string, checkout: { root: string; folder: string }): boolean {
  if (INSTALLED.test(name) || CACHE_OR_LOG.test(name)) return true;
  return [...name.matchAll(OUTPUT_FOLDER)].some(({ index }) => {
    const parent = path.resolve(checkout.root, name.slice(0, index));
    if (index === 0 || parent === checkout.folder) return true;
    return isFolder(parent) && readdirSync(parent).some((entry) => MANIFEST.test(entry));
  });
}

export const looksLikeSource = (name: string) => SOURCE.test(name);

/** An installed file's folder of packages, so that a list need not name each. */
export function packageFolderOf(name: string): string {
  const match = INSTALLED.exec(name);
  return match ? name.slice(0, match.index + match[0].length) : name;
}
