/** The ids of the elements between which the keyboard jumps. */
type Landmark = 'card' | 'tree' | 'tree-search' | 'composer';

/** Focuses the first of these that is on the page, once what is being drawn has been drawn. */
export function focusOn(...landmarks: Landmark[]): void {
  requestAnimationFrame(() =>
    landmarks
      .map((id) => document.getElementById(id))
      .find(Boolean)
      ?.focus(),
  );
}

/** VS Code focuses the page, not anything on it. A click chooses its own place. */
export function placeFocus(): void {
  const isAdrift = document.hasFocus() && document.activeElement === document.body && !document.body.matches(':active');
  if (isAdrift) focusOn('card', 'composer');
}
