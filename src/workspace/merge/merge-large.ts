import { mergeText } from './merge-text';
import { changedRegions, weightOf, widened, type Region, type Span } from './regions';

/** How much text is split into lines at one time, by `weightOf`. */
const MOST_WEIGHT = 48 * 2 ** 20;

interface Group extends Span {
  sides: [ours: Region[], theirs: Region[]];
}

/**
 * `mergeText` for texts of any size: of a large one, only the parts that both sides changed are read as lines.
 * Undefined when such a part is itself too large.
 */
export function mergeAnySize(ours: Buffer, base: Buffer, theirs: Buffer): ReturnType<typeof mergeText> | undefined {
  if (weightOf(ours, base, theirs) <= MOST_WEIGHT) return mergeText(ours, base, theirs);
  const pieces: Buffer[] = [];
  let [position, clean] = [0, true];
  for (const group of groupsOf(base, changedRegions(base, ours), changedRegions(base, theirs))) {
    const old = base.subarray(group.start, group.end);
    const [mine, other] = [sideOf(ours, group.sides[0], group) ?? old, sideOf(theirs, group.sides[1], group) ?? old];
    pieces.push(base.subarray(position, group.start));
    position = group.end;
    if (other === old || mine.equals(other)) pieces.push(mine);
    else if (mine === old) pieces.push(other);
    else if (weightOf(mine, old, other) > MOST_WEIGHT) return undefined;
    else {
      const merged = mergeText(mine, old, other);
      pieces.push(merged.bytes);
      clean &&= merged.clean;
    }
  }
  return { bytes: Buffer.concat([...pieces, base.subarray(position)]), clean };
}

/** Groups both sides' changed regions. A group includes the adjacent lines, so neighbouring changes merge together. */
function groupsOf(base: Buffer, ours: Region[], theirs: Region[]): Group[] {
  const all = [...ours.map((region) => [region, 0] as const), ...theirs.map((region) => [region, 1] as const)];
  const groups: Group[] = [];
  for (const [region, side] of all.sort(([a], [b]) => a.old.start - b.old.start)) {
    const span = widened(base, region.old, 1, { start: 0, end: base.length });
    let group = groups.at(-1);
    if (group && span.start <= group.end) group.end = Math.max(group.end, span.end);
    else groups.push((group = { ...span, sides: [[], []] }));
    group.sides[side].push(region);
  }
  return groups;
}

/** What a side has in place of a span of the base, if it has changed any of it. */
function sideOf(bytes: Buffer, regions: Region[], { start, end }: Span): Buffer | undefined {
  const [first, last] = [regions[0], regions.at(-1)];
  if (!first || !last) return undefined;
  return bytes.subarray(first.now.start - (first.old.start - start), last.now.end + (end - last.old.end));
}
