// What the tables of messages are made of.
import { formatOffset } from '../../../../base/text/duration.ts';
import { type Code, MAX_ERROR_MS } from '../../codes.ts';
import { FORMS, type LogFact } from '../../log-fact.ts';

export type PartialFact = Pick<LogFact, 'kind'> & Partial<LogFact>;
export type Row = readonly [pattern: RegExp, read: PartialFact | ((captures: readonly string[]) => PartialFact)];

/** By sender, or by identifier for programs that the agent does not listen to. */
export type Messages = Readonly<Record<string, readonly Row[]>>;

export const notice = (code: Code, meaning: string): PartialFact => ({ kind: 'notice', notice: { code, meaning } });
export const ROUTINE: PartialFact = { kind: 'routine' };
export const HARMLESS: PartialFact = { kind: 'harmless' };
export const stopped = (code: Code, what: string): PartialFact => ({
  ...notice(code, `${what}, and no start follows`),
  form: FORMS.stopped,
});
/** These give the correction, whose sign is the opposite of the offset's. */
export const offsetOf = (seconds = ''): string => formatOffset(Number(seconds) * -1e3);
export const toMs = (seconds = ''): number => Math.round(Number(seconds) * 1e6) / 1e3;
export const refused =
  (outcome: string) =>
  ([seconds]: readonly string[]) =>
    notice('correction_refused', `the clock was ${offsetOf(seconds)}, and ${outcome}`);
export const stepFailed = (cause: LogFact['cause']): PartialFact => ({
  ...notice('correction_refused', `${cause} tried to step the clock, and could not`),
  form: FORMS.stepFailed,
  cause,
});
export const cutStep =
  (cause: LogFact['cause']) =>
  ([sign]: readonly string[]): PartialFact => ({ kind: 'step', cause, direction: sign ? (sign === '-' ? -1 : 1) : 0 });

export const onlyMeasured = ([seconds]: readonly string[]): PartialFact =>
  Math.abs(Number(seconds)) * 1e3 > MAX_ERROR_MS
    ? notice('clock_wrong', `a query found the clock ${offsetOf(seconds)}, and changed nothing`)
    : ROUTINE;
