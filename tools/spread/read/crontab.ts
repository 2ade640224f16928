import { UsageError } from '../../../base/errors.ts';
import type { JavaDialect } from '../../../clients/node/schedule/java-cron.ts';
import { zoneNamed } from '../../../clients/node/schedule/zone.ts';
import { readFlag } from '../../flag-values.ts';
import { emptyInput, type Job, type Origin, type ParsedInput, type Traits } from '../job.ts';
import { type CronLine, splitLine, variableIn } from './cron-line.ts';
import type { javaValues } from './java-values.ts';
import { linesOf, noteFailure } from './lines.ts';
import { maskSecrets } from './secrets.ts';
import { wordsOf } from './shell-words.ts';
import { readTiming } from './timing.ts';
import { annotationIn, readAnnotation } from './traits.ts';
import { guessUserColumn, userColumnByPath } from './user-column.ts';
import { jobsNamedIn, readWrapper } from './wrapper.ts';

export interface ReadOptions {
  readonly dialect: JavaDialect | null;
  readonly userColumn: boolean | null;
  /** The constants and properties of the source tree. */
  readonly values?: ReturnType<typeof javaValues>;
}

/** A job's line, with what the lines above say about it. */
interface JobLine extends CronLine {
  readonly origin: Origin;
  readonly start: number;
  readonly traits: Traits;
  readonly zone: string | null;
  readonly hasStore: boolean;
}

const LONGEST_LINE = 10_000;

export function readCrontab(file: string, text: string, { dialect, userColumn }: ReadOptions): ParsedInput {
  const input = emptyInput();
  const { lines, comments } = findJobLines(file, text, input);
  const hasSeconds = ({ schedule }: CronLine) => schedule.split(/\s+/).length > 5;
  const cronLines = lines.filter((line) => !hasSeconds(line));
  const rests = cronLines.map(({ rest }) => rest).filter(Boolean);
  const hasUsers = userColumn ?? userColumnByPath(file) ?? guessUserColumn(rests, comments);
  if (hasUsers === null) {
    const message = 'it was read as having no user column, which is a guess; give --user-column yes or no';
    input.warnings.push({ file, line: null, message });
  }
  const odd = cronLines.some(({ schedule }) => !schedule.startsWith('@')) && lines.find(hasSeconds);
  if (odd) {
    const message = 'this file mixes five fields with six, which were read with seconds first; cron would not do that';
    input.warnings.push({ ...odd.origin, message });
  }
  for (const line of lines) {
    noteFailure(input, line.origin, () => input.jobs.push(jobOf(line, !!hasUsers && !hasSeconds(line), dialect)));
  }
  const unread = new Set(input.problems.map(({ line }) => line));
  for (const line of unread.size > 0 ? linesOf(text) : []) {
    if (unread.has(line.number)) input.unreadClaims.push(...jobsNamedIn(line.text));
  }
  input.problems.sort((a, b) => Number(a.line) - Number(b.line));
  return input;
}

function findJobLines(file: string, text: string, input: ParsedInput) {
  const [lines, comments]: [JobLine[], string[]] = [[], []];
  const variables = new Map<string, string>();
  let stated = null as { traits: Traits; origin: Origin } | null;
  for (const { text: line, number, start } of linesOf(text)) {
    const origin = { file, line: number };
    const annotation = annotationIn(line);
    if (line.length > LONGEST_LINE) {
      input.problems.push({ ...origin, message: `a line has at most ${LONGEST_LINE} characters` });
    } else if (annotation !== undefined) {
      // The word that cannot be read may have been "pinned".
      const traits = noteFailure(input, origin, () => readAnnotation(annotation)) ?? { pinned: true };
      stated = { traits: { ...stated?.traits, ...traits }, origin };
    } else if (line.startsWith('#')) {
      comments.push(line);
    } else if (line) {
      const split = noteFailure(input, origin, () => splitLine(line, userColumnByPath(file) !== null));
      const variable = split === null && variableIn(line);
      if (variable) variables.set(variable.name, variable.value);
      const zone = variables.get('CRON_TZ') || null;
      const hasStore = !!(variables.get('CLOCKWARDEN_STORE') || variables.get('CLOCKWARDEN_REDIS'));
      if (split) lines.push({ ...split, origin, start, traits: stated?.traits ?? {}, zone, hasStore });
      if (!variable) stated = null;
    }
  }
  if (stated) input.warnings.push({ ...stated.origin, message: 'no job follows this "spread:" comment' });
  return { lines, comments };
}

function jobOf(line: JobLine, hasUser: boolean, dialect: JavaDialect | null): Job {
  const { schedule, rest, traits, zone } = line;
  if (zone) readFlag('CRON_TZ', zone, zoneNamed);
  const timing = readTiming('schedule', schedule, line.start + line.scheduleStart, hasUser ? null : dialect);
  const { expression } = timing;
  if (expression?.dialect === 'cron') checkSteps(schedule);
  // What follows a bare "%" is the command's input.
  const command = expression?.dialect === 'cron' || !expression ? rest.replace(/(?<!\\)%.*/s, '') : rest;
  const words = wordsOf(command).map(({ text }) => text);
  if (hasUser && words.length < 2) throw new UsageError('a user and a command must follow the schedule');

  const { spots, ...wrapping } = readWrapper(command, line.start + line.restStart, expression, line.hasStore);
  const stated = traits.name ?? wrapping.wrapped?.job;
  const bare = hasUser ? command.replace(/^\S+\s+/, '') : command;
  return {
    ...line.origin,
    ...wrapping,
    ...timing,
    ...traits,
    name: stated ?? (nameOf(bare) || `line ${line.origin.line}`),
    seed: stated ?? nameOf(command),
    command: bare,
    user: hasUser ? words[0] : /\/spool\/cron\/(?:.*\/)?(.*)/.exec(line.origin.file)?.[1],
    zone,
    spots: [...timing.spots, ...spots],
  };
}

/** Not every cron reads "5/15" as "5-59/15", so to write it that way could change how often the job runs. */
function checkSteps(schedule: string): void {
  const [step] = /(?<=^|[\s,])\d+\/\d+/.exec(schedule.split(/\s+/, 2).join(' ')) ?? [];
  if (step) throw new UsageError(`crons differ on "${step}"; put a range before the step, as in 5-59/15`);
}

/** The command, without its comment, its secrets and the redirections at its end. */
function nameOf(command: string): string {
  const words = wordsOf(command);
  while (/^&?[<>]+&?$/.test(words.at(-2)?.text ?? '')) {
    const operator = words.splice(-2)[0];
    const before = words.at(-1);
    if (before && /^\d$/.test(before.text) && before.start + 1 === operator?.start) words.pop();
  }
  const last = words.at(-1);
  // A bare expression may have only a comment to name it.
  const name = last ? command.slice(0, last.start + last.text.length) : command.replace(/^#\s*/, '');
  return maskSecrets(name.replace(/\s+/g, ' ')).trim();
}
