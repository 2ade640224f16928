// Once a transaction has ended, its claim is gone, and the work's next statement would commit by itself. A fence stops that.
import { StoreError } from '../errors.ts';

export interface Fence {
  /** The database has given the transaction up for a rival's sake, so the work is not at fault. */
  lostRace(): boolean;
  lift(): void;
}

interface PgWire extends NodeJS.EventEmitter {
  readonly stream: { destroy(): void };
}

const FAILURE_TO_SERIALIZE = '40001';
const DEADLOCK = '40P01';

/** PostgreSQL refuses all after an error, so only the work's own ROLLBACK or COMMIT ends a transaction. */
export function postgresFence(client: object, isOwn: boolean): Fence {
  const wire = (client as { connection?: PgWire }).connection;
  let hasLost = false;
  const onError = ({ code }: { code?: string }) => {
    hasLost ||= code === FAILURE_TO_SERIALIZE || code === DEADLOCK;
  };
  const onReady = ({ status }: { status: string }) => isOwn && status === 'I' && wire?.stream.destroy();
  // Before the client's own listener, which sends the next statement.
  wire?.prependListener('readyForQuery', onReady).on('errorMessage', onError);
  return { lostRace: () => hasLost, lift: () => void wire?.off('readyForQuery', onReady).off('errorMessage', onError) };
}

export const SERVER_STATUS_IN_TRANS = 1;

type MysqlSend = (...args: unknown[]) => Promise<[{ serverStatus?: number }, unknown]>;

/** MySQL ends a transaction at a deadlock or at DDL, and goes on. So each statement waits to hear how the last one ended. */
export function mysqlFence(wrapped: object): Fence {
  const connection = wrapped as Record<'query' | 'execute', MysqlSend>;
  const { query, execute } = connection;
  let isOpen = Promise.resolve(true);
  const showsOpen = ([{ serverStatus = SERVER_STATUS_IN_TRANS }]: Awaited<ReturnType<MysqlSend>>) =>
    !!(serverStatus & SERVER_STATUS_IN_TRANS);
  const fenced =
    (send: MysqlSend): MysqlSend =>
    (...args) => {
      const wasOpen = isOpen;
      const answer = wasOpen.then((open) =>
        open ? send.apply(connection, args) : Promise.reject(new StoreError(ENDED)),
      );
      // An error does not say whether it has ended the transaction.
      const ask = async () => (await wasOpen) && showsOpen(await query.call(connection, 'DO 0'));
      isOpen = answer.then(showsOpen, ask).catch(() => false);
      return answer;
    };
  Object.assign(connection, { query: fenced(query), execute: fenced(execute) });
  return { lostRace: () => false, lift: () => void Object.assign(connection, { query, execute }) };
}

const ENDED = 'the transaction with the claim has ended, as at a deadlock or a TRUNCATE, so no more is sent';

/** When one branch of the work throws, the others go on. What they send would land after the rollback, and be committed. */
export function onlyWhile(isWorking: () => boolean, wrapped: object): object {
  const connection = wrapped as Record<string, (...args: unknown[]) => unknown>;
  const guarded = Object.create(connection);
  for (const method of ['query', 'execute'].filter((name) => name in connection)) {
    guarded[method] = (...args: unknown[]) =>
      isWorking()
        ? connection[method]?.(...args)
        : Promise.reject(new StoreError('the work has ended, and its transaction with it'));
  }
  return guarded;
}
