// A failover can lose a transaction that has committed, and its slot is then due again. One statement watches all jobs for that.
import { instant } from '../../../base/instant.ts';
import type { Table } from '../sql/table.ts';
import { revisionsIn } from './sql-store.ts';

const ASK_EVERY_MS = 10_000;

/** Gives a function that tells whether the job has since been seen with another revision. Calling that keeps the watch going. */
export type RevisionWatch = (job: string, revision: number) => (nowMs: number) => boolean;

export function watchRevisions(table: Table): RevisionWatch {
  let [askedAt, checkedMs] = [-Infinity, 0];
  let last: { readonly askedAt: number; readonly revisions: Map<string, number> } | undefined;
  async function ask(at: number) {
    askedAt = at;
    last = { askedAt: at, revisions: await revisionsIn(table) };
  }
  return (job, revision) => {
    const since = instant();
    return (nowMs) => {
      // The clocks are read once a tick, and not once a job.
      if (nowMs !== checkedMs && instant() - askedAt >= ASK_EVERY_MS) ask(instant()).catch(() => {});
      checkedMs = nowMs;
      return !!last && last.askedAt > since && last.revisions.get(job) !== revision;
    };
  };
}
