import { fleetRules } from './fleet-rules.ts';
import { hostRules } from './host-rules.ts';
import { jobRules } from './job-rules.ts';
import type { Select } from './queries.ts';
import { stepRules } from './step-rules.ts';

export const ruleGroups = (select: Select) => ({
  steps: stepRules(select),
  hosts: hostRules(select),
  fleet: fleetRules(select),
  jobs: jobRules(),
});

type Groups = ReturnType<typeof ruleGroups>;
export type AlertName = { [Name in keyof Groups]: keyof Groups[Name]['alerts'] }[keyof Groups];
