// Checks of what callers pass to Jobs.
import { resolve } from 'node:path';
import { ScheduleError } from '../errors.ts';
import { badOption, checkMethod, numberOption } from '../options.ts';
import { givenSchedule } from '../schedule/given.ts';
import { isInterval } from '../schedule/interval.ts';
import type { Schedule } from '../schedule/schedule.ts';
import type { Table } from '../sql/table.ts';
import { inTime } from '../waiting.ts';
import { type Attempts, DEFAULT_BACKOFF_MS, MOST_ATTEMPTS } from './attempts.ts';
import { fileStore } from './file-store.ts';
import { isJobName, JOB_NAMES } from './name.ts';
import { redisStore } from './redis-store.ts';
import type { SqlStore } from './sql-store.ts';
import type { Store } from './store.ts';
import { hasNoAgent, type JobClock, StoreClock } from './store-clock.ts';
import { asStoreError } from './stored-ledger.ts';
import type { JobOptions, JobsOptions, ScheduleOptions } from './types.ts';

/** In 1973. Anything less is a time in seconds, passed by mistake. */
const EARLIEST_SLOT_MS = 1e11;
const DAY_MS = 86_400_000;
const NO_AGENT =
  "no clockwarden agent has answered, and no job starts until one does; install the agent on this host, or leave out the option clock, to check this host's clock against the store's";

const warn = (message: string) => process.emitWarning(message, 'ClockwardenWarning');

export function storeOption({ store, redis, stateDir }: JobsOptions<unknown>): Store {
  if (store !== undefined) {
    checkMethod('store', store, 'ledgerOf', 'postgresStore(pool) or mysqlStore(pool)');
    if (redis || stateDir !== undefined) throw badOption('store', 'given without redis and stateDir', store);
    return store;
  }
  if (stateDir === undefined) {
    if (redis && !Array.isArray(redis)) return redisStore(redis);
    throw badOption('redis', 'one client (claims are not kept by majority), unless store or stateDir is given', redis);
  }
  if (typeof stateDir !== 'string' || stateDir === '' || redis)
    throw badOption('stateDir', 'a path, given without redis', stateDir);
  return fileStore(resolve(stateDir));
}

export function clockOption(options: JobsOptions<unknown>, store: Store, timeoutMs: number): JobClock {
  const { clock, maxErrorMs, metrics } = options;
  const readStoreMs = store.timeMs?.bind(store);
  if (clock === undefined && readStoreMs) {
    const limitMs = maxErrorMs === undefined ? undefined : numberOption('maxErrorMs', maxErrorMs, 1, DAY_MS);
    return new StoreClock(() => inTime(timeoutMs, readStoreMs()).catch(asStoreError), limitMs, metrics);
  }
  const guard = 'a ClockGuard (await ClockGuard.connect())';
  if (clock === undefined) throw badOption('clock', `${guard}, since a folder has no clock to compare with`, clock);
  checkMethod('clock', clock, 'check', guard);
  if (maxErrorMs !== undefined) throw badOption('maxErrorMs', 'given to the guard, if there is one', maxErrorMs);
  if (hasNoAgent(clock.check())) warn(NO_AGENT);
  return clock;
}

export function nameOption(option: 'job' | 'gate', name: unknown): string {
  if (!isJobName(name)) throw badOption(option, JOB_NAMES, name);
  return name;
}

export const JOB_KEYS = ['job', 'attempts', 'backoffMs', 'gate', 'gateTtlMs', 'onError'] as const;

/** What `once` and `schedule` both take. */
export function jobOptions(options: JobOptions & { readonly maxLateMs?: number | undefined }) {
  const { attempts: most = 1, backoffMs = DEFAULT_BACKOFF_MS, maxLateMs, gate, gateTtlMs = 30_000 } = options;
  const { onError = ({ message }: Error) => warn(message) } = options;
  if (!Number.isInteger(numberOption('attempts', most, 1, MOST_ATTEMPTS)))
    throw badOption('attempts', 'a whole number', most);
  if (options.backoffMs !== undefined && options.attempts === undefined)
    throw badOption('backoffMs', 'left out, unless attempts is given', backoffMs);
  numberOption('backoffMs', backoffMs, 0, DAY_MS);
  numberOption('gateTtlMs', gateTtlMs, 500, 3_600_000);
  checkMethod('onError', onError, 'call', 'a function');
  return {
    job: nameOption('job', options.job),
    attempts: most > 1 ? ({ most, backoffMs, maxLateMs } satisfies Attempts) : undefined,
    gate: gate === undefined ? null : { name: nameOption('gate', gate), ttlMs: gateTtlMs },
    onError,
  };
}

export function slotOption(slot: Date | number): number {
  const slotMs = slot instanceof Date ? slot.getTime() : slot;
  if (Number.isInteger(slotMs) && slotMs >= EARLIEST_SLOT_MS && slotMs <= 8.64e15) return slotMs;
  throw badOption('slot', 'a Date, or whole milliseconds since 1970', slot);
}

/** `callers` is a connection with an open transaction. Without one, we open and commit our own. */
export type TransactionOption = { readonly table: Table; readonly callers: object | null } | null;

export function transactionOption(
  transaction: boolean | object | undefined,
  store: Store | SqlStore,
): TransactionOption {
  if (transaction === undefined || transaction === false) return null;
  if (!('table' in store && 'dialect' in store.table))
    throw badOption('transaction', 'left out, unless the store is a SQL store', transaction);
  if (transaction !== true) checkMethod('transaction', transaction, 'query', 'true, or a connection after its BEGIN');
  return { table: store.table, callers: transaction === true ? null : transaction };
}

/** The zone has no default: replicas in two zones would each have slots of their own. */
export function scheduleOption({ cron, tz, every }: ScheduleOptions): Schedule {
  if (every !== undefined && (typeof every !== 'string' || cron !== undefined || tz !== undefined))
    throw badOption('every', "an interval such as '10m', given without cron and tz", every);
  const text = every === undefined ? cron : `@every ${every}`;
  if (typeof text !== 'string') throw badOption('cron', "a schedule, such as '0 3 * * *', unless every is given", cron);
  if (typeof tz !== 'string' && !isInterval(text))
    throw badOption('tz', "a time zone, such as 'UTC' or 'Europe/Berlin'", tz);
  try {
    const times = givenSchedule(text, tz ?? null, 'cron');
    if (times.next(Date.now()) === Infinity && times.previous(Date.now()) < 0)
      throw new ScheduleError('it names no time');
    return times;
  } catch (error) {
    throw error instanceof ScheduleError
      ? new TypeError(`clockwarden: ${every === undefined ? 'cron or tz' : 'every'} cannot be read: ${error.message}`)
      : error;
  }
}
