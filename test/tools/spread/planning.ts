// The command's steps in one process, on text.

import { decodeText } from '../../../base/text/decode.ts';
import { propose } from '../../../tools/spread/proposal.ts';
import { readText } from '../../../tools/spread/read/text.ts';
import { rewrite } from '../../../tools/spread/rewrite.ts';
import { readSettings } from '../../../tools/spread/settings.ts';
import { withPins } from '../../../tools/spread/tasks.ts';
import { reportOf } from '../../../tools/spread/view/report.ts';

const NOW_MS = Date.parse('2027-01-15T12:00:00Z');

export const read = (text, { file = 'jobs', dialect = null, userColumn = null } = {}) =>
  readText(file, text, { dialect, userColumn });

export function planInput(input, flags = {}) {
  const proposal = propose({ ...input, jobs: withPins(input.jobs, flags.pin ?? []) }, readSettings(flags, NOW_MS));
  return { ...reportOf(proposal), proposal };
}

export function spread(content, flags = {}) {
  const input = Buffer.from(content);
  const report = planInput(read(decodeText(input), flags), flags);
  const bytes = rewrite(input, report.proposal.moves);
  return { ...report, bytes, text: bytes.toString(), codes: report.warnings.map(({ code }) => code) };
}

export const crontabOf = (jobs) =>
  jobs
    .map(({ name, schedule, minutes = 1, io = 0, heavy = false, pinned = false }) => {
      const traits = `name=${name} duration=${minutes}m io=${io} heavy=${heavy} pinned=${pinned}`;
      return `# spread: ${traits}\n${schedule} /opt/${name}\n`;
    })
    .join('');

export const alike = (count, schedule, traits = {}) =>
  Array.from({ length: count }, (_, index) => ({ name: `job-${index}`, schedule, ...traits }));

export const schedulesOf = ({ plan }) => Object.fromEntries(plan.map(({ name, schedule }) => [name, schedule]));
