// An agent that was stopped and a machine that was off leave the same hole in the record. The journal tells them apart.
import { startChild } from '../../../base/process/child.ts';
import { within } from '../../../base/process/within.ts';
import type { HostSettings } from '../../evidence/host-settings.ts';
import { type Entry, parseEntry } from '../../evidence/journal/entry.ts';

export type JournalSettings = Pick<HostSettings, 'journal' | 'journalDir'>;
export type LastBoot = Pick<Entry, 'bootId' | 'monotonicMs'>;

/** The record is not written until the answer has come. */
const DEADLINE_MS = 10_000;

/** The last entry of the boot before this one, or null if the journal does not have it. */
export async function readLastBoot(bootId: string, { journal, journalDir }: JournalSettings): Promise<LastBoot | null> {
  if (!journal) return null;
  let last: LastBoot | null = null;
  const line = (text: string) => {
    last = parseEntry(text);
  };
  const args = [
    ...[`--boot=${bootId}-1`, '--lines=1', '--no-pager', '--output=json', '--output-fields=MESSAGE'],
    ...(journalDir ? [`--directory=${journalDir}`] : []),
    // Without permission it shows the user's own entries, and those may end long before the boot did.
    '_UID=0',
  ];
  const child = startChild('journalctl', args, { maxLineBytes: 64 << 10, stdout: { line, overlong() {} } });
  await within(DEADLINE_MS, child.ended);
  await child.stop();
  return last;
}
