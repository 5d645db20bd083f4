/** The N of "agent budget N" in a task. */
export function statedBudget(task: string): number | undefined {
  const digits = /\bagents?[ -]budget(?: of| is|:| =)? ?(\d{1,6})\b/i.exec(task)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
