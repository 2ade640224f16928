import { lockGates } from '../jobs/lock-gate.ts';
import type { ListableStore } from '../jobs/store.ts';
import type { Rows } from '../sql/table.ts';

/** For `Jobs` and `Locks`. Those that share one behave as replicas on one database do. It has no transactions. */
export function memoryStore(): ListableStore & { readonly table: Rows } {
  const rows = new Map<string, { readonly revision: number; readonly text: string | null }>();
  const [jobs, living] = [new Set<string>(), new Set<string>()];
  const rowAt = (key: readonly string[]) => rows.get(key.join()) ?? { revision: 0, text: null };
  const table: Rows = {
    read: async (key) => rowAt(key),
    propose: (key, onRevision, text) => table.replace(key, 'revision', onRevision, text),
    async replace(key, column, value, text) {
      const row = rowAt(key);
      if (value !== (column === 'revision' ? row.revision : row.text)) return false;
      rows.set(key.join(), { revision: row.revision + 1, text });
      if (key[0] === 'job') jobs.add(key[1]);
      return true;
    },
  };
  return {
    table,
    gates: (settings) => lockGates({ store: { table }, ...settings }),
    timeMs: async () => Date.now(),
    jobNames: async () => [...jobs],
    ledgerOf: (job) => ({
      read: () => table.read(['job', job]),
      propose: (onRevision, text) => table.propose(['job', job], onRevision, text),
      async stayAlive({ id }) {
        living.add(id);
        return { end: async () => living.delete(id) };
      },
      lifeOf: async ({ id }) => living.has(id),
    }),
  };
}
