import { plus } from '../../../base/clocks.ts';
import { Fault } from '../../../base/fault.ts';
import { backOff } from '../../../base/process/back-off.ts';
import { type Child, type Ending, startChild } from '../../../base/process/child.ts';
import { printable } from '../../../base/text/printable.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { readComplaint } from './complaint.ts';
import { ENTRY_FIELDS, parseEntry } from './entry.ts';
import { readMessage } from './messages.ts';
import { provenSender, SENDERS } from './senders.ts';

const MAX_LINE_BYTES = 64 * 1024;
/** With no cursor, this much history is searched for a step whose hold-down is still running. */
const HISTORY_ENTRIES = 1000;
/** journalctl makes its complaints at once, so one that has run this long without any is working. */
const COMPLAINT_WAIT_MS = 1000;
const HEALTHY_RUN_MS = 30_000;
const AUDIT_TIME_INJOFFSET = 1332;

export class JournalFollower implements Collector {
  readonly #context: CollectorContext;
  readonly #restart = backOff(100, 30_000);
  #child: Child | null = null;
  #timer: NodeJS.Timeout | undefined;
  #cursorRefused = false;
  #stopped = false;

  constructor(context: CollectorContext) {
    this.#context = context;
    this.#start();
  }

  #start(): void {
    const { observer, status, boot } = this.#context;
    const from = boot.journal;
    const cursor = this.#cursorRefused ? undefined : from?.cursor;
    const startedAt = observer.now().at;
    let complaint: Fault | null = null;
    const child = startChild('journalctl', journalctlArguments(this.#context, cursor), {
      maxLineBytes: MAX_LINE_BYTES,
      stdout: {
        line: (line) => {
          // Without permission it still shows the user's own entries, which look like a quiet host.
          if (complaint?.reason !== 'not_permitted') status.works();
          this.#hear(line, from, cursor === undefined);
        },
        overlong: () => status.skipped(),
      },
      onComplaint: (text) => {
        this.#cursorRefused ||= text.includes('cursor');
        const fault = complaint ? null : faultOf(text);
        if (fault) status.fails(fault);
        complaint ??= fault;
      },
    });
    this.#child = child;
    if (child.started && status.up === null) status.works();
    this.#timer = setTimeout(() => complaint || status.works(), COMPLAINT_WAIT_MS);

    void child.ended.then((ending) => {
      clearTimeout(this.#timer);
      if (this.#stopped) return;
      status.fails(complaint ?? faultOfEnding(ending));
      if (observer.now().at - startedAt > HEALTHY_RUN_MS) this.#restart.reset();
      this.#timer = setTimeout(() => this.#start(), this.#restart.next());
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#child?.stop();
  }

  #hear(line: string, from: CollectorContext['boot']['journal'], replaying: boolean): void {
    const { observer, status, boot } = this.#context;
    if (this.#stopped) return;
    const entry = parseEntry(line);
    if (!entry) {
      status.skipped();
      return;
    }
    const { cursor, monotonicMs, wallMs } = entry;
    const heardAlready = from && (replaying ? monotonicMs <= from.monotonicMs : cursor === from.cursor);
    if (heardAlready || entry.bootId !== boot.id) return;
    boot.journal = { cursor, monotonicMs };
    this.#cursorRefused = false;

    const sender = provenSender(entry);
    const reading = sender && readMessage(sender, entry.message, true);
    if (!reading) return;
    const now = observer.now();
    const at = plus(now.at, Math.min(0, monotonicMs - now.monotonicMs));
    const text = `${entry.identifier}: ${printable(entry.message)}`;
    observer.observe({ type: 'log', at, wallMs, text, ...reading });
  }
}

function journalctlArguments(
  { settings: { journalDir }, boot }: CollectorContext,
  cursor: string | undefined,
): string[] {
  const thisBoot = `_BOOT_ID=${boot.id}`;
  const { audit: _, ...talkers } = SENDERS;
  const identifiers = Object.values(talkers).flatMap((sender) => sender.identifiers);
  return [
    // Without --merge it fails on an empty folder.
    ...['--follow', '--merge', '--no-pager', '--output=json', `--output-fields=${ENTRY_FIELDS.join(',')}`],
    ...(journalDir ? [`--directory=${journalDir}`] : []),
    // --after-cursor can drop an entry, and --since misses entries after a rollback.
    ...(cursor ? ['--no-tail', `--cursor=${cursor}`] : [`--lines=${HISTORY_ENTRIES}`]),
    ...[thisBoot, ...identifiers.map((identifier) => `SYSLOG_IDENTIFIER=${identifier}`)],
    ...['+', thisBoot, `_AUDIT_TYPE=${AUDIT_TIME_INJOFFSET}`],
  ];
}

const WITHOUT_JOURNAL = 'steps are still seen, but only the time daemon can be named as their cause';

function faultOf(complaint: string): Fault | null {
  const meaning = readComplaint(complaint);
  if (meaning === 'not_permitted') {
    const fix = "add the agent's user to the group systemd-journal";
    return new Fault('not_permitted', `the agent may not read the journal; ${fix}. Meanwhile ${WITHOUT_JOURNAL}`);
  }
  if (!meaning) return null;
  const fix = 'start systemd-journald, check --journal-dir, or use --journal off';
  return new Fault('unavailable', `there is no journal; ${fix}. Meanwhile ${WITHOUT_JOURNAL}`);
}

function faultOfEnding({ notInstalled, description }: Ending): Fault {
  const missing = `journalctl is not on PATH; install systemd, or use --journal off. Meanwhile ${WITHOUT_JOURNAL}`;
  return new Fault('unavailable', notInstalled ? missing : description);
}
