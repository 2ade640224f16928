// These series come from `clockwarden jobs` and from each replica of an application, not from the agents. So the
// dashboard's variables do not narrow them.
import { RowBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { graphPanel, tablePanel } from './parts.ts';

const slots = 'max by (job_name, problem) (clockwarden_job_problem_slots)';
const NO_DATA = 'This panel needs the metrics of "clockwarden jobs"';

export const jobsRow = [
  tablePanel({
    title: 'Jobs that need a person',
    description:
      'Slots that are missed, failed, abandoned or overdue, in up to 200 rows. "clockwarden jobs" names them.',
    unit: 'none',
    thresholds: ['red'],
    width: 8,
    empty: 'No problem is reported',
    queries: { slots: `topk(200, ${slots} > 0)` },
  }),
  graphPanel({
    title: 'Slots by problem',
    description: 'Of all jobs. A slot stops counting when it is run, or a day later if the job has succeeded since.',
    unit: 'none',
    thresholds: ['green'],
    width: 8,
    empty: NO_DATA,
    queries: { '{{problem}}': `sum by (problem) (${slots})` },
  }).min(0),
  tablePanel({
    title: 'Since the last success',
    description: 'The 20 jobs whose newest successful slot is oldest.',
    unit: 's',
    thresholds: ['text'],
    width: 8,
    empty: `${NO_DATA}, or of your application`,
    queries: { age: 'topk(20, time() - max by (job_name) (clockwarden_job_last_success_timestamp_seconds))' },
  }),
].reduce((row, panel) => row.withPanel(panel), new RowBuilder('Jobs'));
