/** The result of a call that had started when its agent was stopped or its run was killed. */
export const INTERRUPTED =
  'This call was interrupted, and was not run again. It may have had all, some or none of its effect. Check first.';
