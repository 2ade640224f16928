// Checks of what callers pass to Jobs.
import { resolve } from 'node:path';
import { ScheduleError } from '../errors.ts';
import { badOption, checkMethod } from '../options.ts';
import { serverOf } from '../redis/server.ts';
import { givenSchedule } from '../schedule/given.ts';
import type { Schedule } from '../schedule/schedule.ts';
import type { Table } from '../sql/table.ts';
import { fileStore } from './file-store.ts';
import { isJobName, JOB_NAMES } from './name.ts';
import { redisStore } from './redis-store.ts';
import type { SqlStore } from './sql-store.ts';
import type { Store } from './store.ts';
import type { JobsOptions, ScheduleOptions } from './types.ts';

/** In 1973. Anything less is a time in seconds, passed by mistake. */
const EARLIEST_SLOT_MS = 1e11;

export function storeOption({ store, redis, stateDir }: JobsOptions<unknown>): Store {
  if (store !== undefined) {
    checkMethod('store', store, 'ledgerOf', 'postgresStore(pool) or mysqlStore(pool)');
    if (redis || stateDir !== undefined) throw badOption('store', 'given without redis and stateDir', store);
    return store;
  }
  if (stateDir === undefined) {
    if (redis && !Array.isArray(redis)) return redisStore(serverOf(redis));
    throw badOption('redis', 'one client (claims are not kept by majority), unless store or stateDir is given', redis);
  }
  if (typeof stateDir !== 'string' || stateDir === '' || redis)
    throw badOption('stateDir', 'a path, given without redis', stateDir);
  return fileStore(resolve(stateDir));
}

export function jobOption(job: unknown): string {
  if (!isJobName(job)) throw badOption('job', JOB_NAMES, job);
  return job;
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
export function scheduleOption({ cron, tz }: ScheduleOptions): Schedule {
  if (typeof cron !== 'string') throw badOption('cron', "a schedule, such as '0 3 * * *'", cron);
  if (typeof tz !== 'string') throw badOption('tz', "a time zone, such as 'UTC' or 'Europe/Berlin'", tz);
  try {
    const times = givenSchedule(cron, tz, 'cron');
    if (times.next(Date.now()) === Infinity && times.previous(Date.now()) < 0)
      throw new ScheduleError('it names no time');
    return times;
  } catch (error) {
    throw error instanceof ScheduleError
      ? new TypeError(`clockwarden: cron or tz cannot be read: ${error.message}`)
      : error;
  }
}
