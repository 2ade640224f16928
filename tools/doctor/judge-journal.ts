import { readComplaint } from '../../agent/evidence/journal/complaint.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { type DoctorFinding, finding, warningIf } from './catalogue.ts';
import { type BriefRun, RUN_DEADLINE_MS } from './run-briefly.ts';

const LOSS = 'without it steps are still seen, but only the time daemon can be named as their cause';

/**
 * The agent works without a journal, and may run as a user who can read it. So a lack is only advice, unless the
 * operator has named a folder.
 */
export function judgeJournal({ firstLine, complaints, ending }: BriefRun, folder: string | null): DoctorFinding[] {
  const unreadable = (what: string, fix: string, isBroken = folder !== null) => [
    finding('journal_unreadable', warningIf(isBroken), `${what}; ${LOSS}`, fix),
  ];
  const meanings = complaints.map(readComplaint);
  const journal = folder ? `the journal in ${folder}` : 'the journal';
  if (ending?.notInstalled) return unreadable('journalctl is not on PATH', 'install systemd, or use --journal off');
  // Without permission it still shows the user's own entries.
  if (meanings.includes('not_permitted')) {
    return unreadable(
      `this user may not read ${journal}`,
      "add the agent's user, and yours, to the group systemd-journal",
    );
  }
  const verify = 'check the disk, and run "journalctl --verify"';
  if (!ending) return unreadable(`journalctl did not finish within ${formatDuration(RUN_DEADLINE_MS)}`, verify, true);
  if (firstLine?.startsWith('{')) return [];
  if (complaints.length > 0 && !meanings.includes('no_journal')) return unreadable(ending.description, verify);
  const fix = `${folder ? 'check --journal-dir' : 'start systemd-journald'}, or use --journal off`;
  return unreadable(`${journal} is missing or empty`, fix);
}
