// The reports as `chronyc -c` prints them. A row that is not exactly right is refused, never read as zeros.
import { Fault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';
import { LEAP_STATUSES, SOURCE_STATES } from '../../verdict/daemon-report.ts';
import {
  type Activity,
  AUTH_MODES,
  type AuthData,
  behindSecondsToOffsetMs,
  type NtpData,
  type ReportName,
  type Reports,
  type ServerStats,
  SOURCE_MODES,
  type Source,
  type SourceStats,
  type Tracking,
  toSample,
  toServerStats,
} from './reports.ts';

const DECIMAL = /^[+-]?\d{1,20}(\.\d{1,20})?$/;
const NAME = /^[ -~]{0,64}$/;

function columnsOf(report: ReportName, line: string, fewest: number, most = fewest) {
  const cells = line.split(',');
  const refuse = (why: string): never => {
    throw new Fault('malformed', `chronyc's ${report} row ${why}: "${printable(line, 120)}"`);
  };
  if (cells.length < fewest || cells.length > most) refuse(`has ${cells.length} columns, not ${fewest}`);
  const text = (column: number, pattern: RegExp): string => {
    const cell = cells[column] ?? '';
    return pattern.test(cell) ? cell : refuse(`has a bad column ${column + 1}`);
  };
  const number = (column: number) => Number(text(column, DECIMAL));
  return {
    count: cells.length,
    text,
    number,
    ms: (column: number) => number(column) * 1e3,
    /** `spellings` are chronyc's for `values`, in the same order. */
    oneOf: <Value>(column: number, spellings: readonly string[], values: readonly Value[]): Value =>
      values[spellings.indexOf(cells[column] ?? '')] ?? refuse(`has an unknown value in column ${column + 1}`),
  };
}

function parseTracking(line: string): Tracking {
  const row = columnsOf('tracking', line, 14);
  return {
    refId: row.text(0, /^[0-9A-F]{8}$/),
    name: row.text(1, NAME),
    stratum: row.number(2),
    refTimeMs: row.ms(3),
    offsetMs: behindSecondsToOffsetMs(row.number(4)),
    lastOffsetMs: row.ms(5),
    rmsOffsetMs: row.ms(6),
    frequencyPpm: row.number(7),
    residualFrequencyPpm: row.number(8),
    skewPpm: row.number(9),
    rootDelayMs: row.ms(10),
    rootDispersionMs: row.ms(11),
    updateIntervalMs: row.ms(12),
    leap: row.oneOf(13, ['Normal', 'Insert second', 'Delete second', 'Not synchronised'], LEAP_STATUSES),
  };
}

function parseSource(line: string): Source {
  const row = columnsOf('sources', line, 10);
  return {
    name: row.text(2, NAME),
    mode: row.oneOf(0, ['^', '=', '#'], SOURCE_MODES),
    state: row.oneOf(1, ['*', '?', 'x', '~', '+', '-'], SOURCE_STATES),
    stratum: row.number(3),
    pollLog2: Number(row.text(4, /^-?\d{1,2}$/)),
    reach: Number.parseInt(row.text(5, /^[0-3]?[0-7]{1,2}$/), 8),
    sample: toSample(row.number(6), row.number(7), row.number(8), row.number(9)),
  };
}

function parseSourceStats(line: string): SourceStats {
  const row = columnsOf('sourcestats', line, 8);
  return {
    name: row.text(0, NAME),
    samples: row.number(1),
    runs: row.number(2),
    spanMs: row.ms(3),
    frequencyPpm: row.number(4),
    skewPpm: row.number(5),
    offsetMs: row.ms(6),
    standardDeviationMs: row.ms(7),
  };
}

function parseActivity(line: string): Activity {
  const { number } = columnsOf('activity', line, 5);
  return {
    online: number(0),
    offline: number(1),
    burstThenOnline: number(2),
    burstThenOffline: number(3),
    unresolved: number(4),
  };
}

// serverstats and ntpdata have only ever grown at the end, so columns that we do not know are left alone.
function parseServerStats(line: string): ServerStats {
  const row = columnsOf('serverstats', line, 5, 64);
  return toServerStats(Array.from({ length: row.count }, (_, column) => row.number(column)));
}

function parseNtpData(line: string): NtpData[] {
  const row = columnsOf('ntpdata', line, 33, 64);
  if (row.number(32) === 0) return [];
  return [
    {
      name: row.text(0, NAME),
      offsetMs: behindSecondsToOffsetMs(row.number(18)),
      delayMs: row.ms(19),
      dispersionMs: row.ms(20),
      responseTimeMs: row.ms(21),
      jitterAsymmetry: row.number(22),
    },
  ];
}

function parseAuthData(line: string): AuthData {
  const row = columnsOf('authdata', line, 10);
  return {
    name: row.text(0, NAME),
    mode: row.oneOf(1, ['-', 'SK', 'NTS'], AUTH_MODES),
    keyExchangeAttempts: row.number(6),
    nak: row.number(7) !== 0,
    cookies: row.number(8),
  };
}

const PARSERS: { [Name in ReportName]: (lines: readonly string[]) => Reports[Name] } = {
  tracking: ([line = '']) => parseTracking(line),
  sources: (lines) => lines.map(parseSource),
  sourcestats: (lines) => lines.map(parseSourceStats),
  activity: ([line = '']) => parseActivity(line),
  serverstats: ([line = '']) => parseServerStats(line),
  ntpdata: (lines) => lines.flatMap(parseNtpData),
  authdata: (lines) => lines.map(parseAuthData),
};

export const parseCsv = <Name extends ReportName>(name: Name, lines: readonly string[]): Reports[Name] =>
  PARSERS[name](lines);
