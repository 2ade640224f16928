// The collector of every daemon but chronyd, which has more to tell.
import { Fault, toFault } from '../../base/fault.ts';
import { untilNextMultiple } from '../process/aligned-timer.ts';
import type { Daemon, DaemonReport } from '../verdict/daemon-report.ts';
import type { Collector, CollectorContext } from './collector.ts';
import type { HostSettings } from './host-settings.ts';

/** One that shows the daemon to be there, though the unit may hide its process. */
export class FaultOfPresent extends Fault {}

export interface DaemonReader {
  /** Ends within a deadline, and rejects with a Fault. */
  read(): Promise<DaemonReport>;
  close?(): void;
}

export interface PolledDaemon {
  readonly daemon: Daemon;
  open(settings: HostSettings): DaemonReader;
}

/** Most hosts do not have this daemon, and never will. */
const WHILE_ABSENT_MS = 5000;

export class DaemonPoller implements Collector {
  readonly firstLook: Promise<void>;
  readonly #daemon: Daemon;
  readonly #reader: DaemonReader;
  readonly #context: CollectorContext;
  #looked = () => {};
  #timer: NodeJS.Timeout | undefined;
  /** A poll is under way or timed. */
  #busy = false;
  #stopped = false;

  constructor({ daemon, open }: PolledDaemon, context: CollectorContext) {
    this.#daemon = daemon;
    this.#reader = open(context.settings);
    this.#context = context;
    this.firstLook = new Promise((resolve) => {
      this.#looked = resolve;
    });
    this.#pollIfWanted();
  }

  follow(): void {
    this.#pollIfWanted();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#reader.close?.();
  }

  /** A daemon is asked only while all that come before it are silent. */
  #pollIfWanted(): void {
    if (this.#busy || this.#stopped) return;
    const { daemons } = this.#context.settings;
    const earlier = daemons
      .slice(0, daemons.indexOf(this.#daemon.id))
      .map((id) => this.#context.observer.state.links[id]?.status);
    if (earlier.includes('answering')) {
      this.#context.status.isNotNeeded();
      this.#looked();
    } else if (!earlier.includes(undefined)) {
      this.#busy = true;
      // Not from inside the observation that has made it wanted.
      queueMicrotask(() => void this.#poll());
    }
  }

  async #poll(): Promise<void> {
    const { observer, status, settings } = this.#context;
    const daemon = this.#daemon;
    const askedAt = observer.now().at;
    const report = await this.#reader.read().catch(toFault);
    if (this.#stopped) return;
    const expected = settings.daemons.length === 1 || report instanceof FaultOfPresent;
    const isMissed =
      expected || observer.state.lastReport?.daemon === daemon.id || observer.state.running?.includes(daemon.name);
    if (report instanceof Error) {
      if (isMissed) status.fails(report);
      else status.isNotNeeded();
      observer.observe({ type: 'no_report', daemon, message: report.message, expected });
    } else {
      status.works();
      observer.observe({ type: 'report', daemon, askedAt, report });
    }
    this.#looked();
    const isAbsent = report instanceof Error && !isMissed;
    this.#timer = setTimeout(
      () => {
        this.#busy = false;
        this.#pollIfWanted();
      },
      untilNextMultiple(isAbsent ? WHILE_ABSENT_MS : settings.chronyIntervalMs),
    );
  }
}
