// The rows of ledgers and heartbeats. What many jobs ask in the same turn of the event loop goes out as one statement.

import { setImmediate } from 'node:timers/promises';
import { TABLE } from '../sql/dialect.ts';
import { falseIfLostRace, type Table } from '../sql/table.ts';
import type { HeartbeatReading } from './store.ts';

/** A ledger can take 100 kB. */
const LARGEST_BATCH = 100;

/** `send` resolves to a function that gives each item's own answer. */
function batched<Item, Answer>(send: (items: Item[]) => Promise<(item: Item) => Answer>) {
  let open: { readonly items: Item[]; readonly answers: Promise<(item: Item) => Answer> } | undefined;
  return async (item: Item): Promise<Answer> => {
    if (!open || open.items.length === LARGEST_BATCH) {
      const items: Item[] = [];
      const answers = setImmediate().then(() => {
        if (open?.items === items) open = undefined;
        return send(items);
      });
      open = { items, answers };
    }
    open.items.push(item);
    return (await open.answers)(item);
  };
}

type Write = { readonly job: string; readonly revision: number; readonly text: string };

export function jobRows(table: Table) {
  const { name, nowMs, orNothing, orSetRevision, list } = table.dialect;
  const where = (kind: 'job' | 'alive', names: string[]) => {
    const { marks, values } = list([...new Set(names)]);
    return [`WHERE kind = '${kind}' AND name IN (${marks})`, values] as const;
  };
  const select = async (columns: string, kind: 'job' | 'alive', names: string[]) =>
    new Map((await table.select(`name, ${columns}`, ...where(kind, names))).map(([key, ...row]) => [String(key), row]));
  const writeOne = ({ job, revision, text }: Write) => table.propose(['job', job], revision, text);

  /** It waits for no row, so replicas that write the same jobs in different orders cannot deadlock. */
  async function replaceMany(writes: Write[]) {
    const rows = writes.map((_, index) => `(${index}, ?, ?::bigint, ?)`);
    const sql = `WITH wanted (place, name, revision, document) AS (VALUES ${rows}),
      free AS (SELECT name FROM ${TABLE} WHERE kind = 'job' AND name IN (SELECT name FROM wanted) FOR UPDATE SKIP LOCKED)
      UPDATE ${TABLE} AS stored SET revision = stored.revision + 1, document = wanted.document FROM wanted JOIN free USING (name)
      WHERE kind = 'job' AND stored.name = wanted.name AND stored.revision = wanted.revision RETURNING place`;
    const values = writes.flatMap(({ job, revision, text }) => [job, revision, text]);
    const answer = await table.send(sql, values).catch(falseIfLostRace);
    const written = new Set(answer ? answer.rows.map(([place]) => writes[Number(place)]) : []);
    return (write: Write) => written.has(write);
  }

  /** In the order of their names, for the same reason. Of two for one job, only one is sent. */
  async function addMany(writes: Write[]) {
    const byJob = new Map(writes.toSorted((a, b) => (a.job < b.job ? -1 : 1)).map((write) => [write.job, write]));
    const rows = [...byJob].map(() => `('job', ?, 1, ?)`);
    const values = [...byJob].flatMap(([job, { text }]) => [job, text]);
    const answer = await table.insert(`VALUES ${rows} ${orNothing} RETURNING name`, values).catch(falseIfLostRace);
    const written = new Set(answer ? answer.rows.map(([job]) => byJob.get(String(job))) : []);
    return (write: Write) => written.has(write);
  }

  return {
    read: batched(async (jobs: string[]) => {
      const rows = await select('revision, document', 'job', jobs);
      return (job) => {
        const row = rows.get(job);
        return row ? { revision: Number(row[0]), text: String(row[1]) } : { revision: 0, text: null };
      };
    }),
    /** Each says whether it was written, which MySQL cannot say of the rows in a batch. */
    add: name === 'postgres' ? batched(addMany) : writeOne,
    replace: name === 'postgres' ? batched(replaceMany) : writeOne,
    beat: batched(async (ids: string[]) => {
      const { marks, values } = list([...new Set(ids)]);
      const rows = marks.map((mark) => `('alive', ${mark}, ${nowMs}, '')`);
      await table.insert(`VALUES ${rows} ${orSetRevision}`, values);
      return () => {};
    }),
    endBeats: batched(async (ids: string[]) => {
      const [condition, values] = where('alive', ids);
      await table.send(`DELETE FROM ${TABLE} ${condition}`, values);
      return () => {};
    }),
    readBeat: batched(async (ids: string[]) => {
      const rows = await select(`revision, ${nowMs}`, 'alive', ids);
      return (id): HeartbeatReading => {
        const row = rows.get(id);
        return { heartbeatMs: row ? Number(row[0]) : null, storeMs: Number(row?.[1]) };
      };
    }),
  };
}
