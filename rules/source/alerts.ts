import { fleetRules } from './fleet-rules.ts';
import { hostRules } from './host-rules.ts';
import { jobRules } from './job-rules.ts';
import type { Select } from './queries.ts';
import { stepRules } from './step-rules.ts';
import type { Threshold } from './thresholds.ts';

export const ruleGroups = (select: Select, threshold: Threshold) => ({
  steps: stepRules(select, threshold),
  hosts: hostRules(select, threshold),
  fleet: fleetRules(select, threshold),
  jobs: jobRules(),
});

type Groups = ReturnType<typeof ruleGroups>;
export type AlertName = { [Name in keyof Groups]: keyof Groups[Name]['alerts'] }[keyof Groups];
