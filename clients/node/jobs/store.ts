import { StoreError } from '../errors.ts';
import type { ClockCheck, Verdict } from '../guard/verdict.ts';
import type { StoreRisk } from '../store-risks.ts';
import type { Owner } from './owner.ts';

/** Where the claims of many jobs are kept. */
export interface Store {
  ledgerOf(job: string): StoredDocument;
  gates(settings: { readonly clock: ClockCheck; readonly timeoutMs?: number }): Gates;
  /** Its own wall clock, in ms since 1970. A folder has none. */
  timeMs?(): Promise<number>;
  /** The settings with which it could forget this job's claims. */
  risks?(job: string): Promise<StoreRisk[]>;
  /** The pool of connections that it shares with the work. */
  readonly pool?: { readonly key: object; readonly size: number } | undefined;
}

/** What `clockwarden jobs` needs as well. */
export interface ListableStore extends Store {
  jobNames(): Promise<string[]>;
}

/** One document that is replaced whole, and only by someone who has seen its last revision. */
export interface StoredDocument {
  /** Revision 0 has no text. */
  read(): Promise<{ readonly revision: number; readonly text: string | null }>;
  /** True if it is sure to have taken effect. After false or an error, only a later read tells. */
  propose(onRevision: number, text: string): Promise<boolean>;
  /** Shows others that the owner lives. */
  stayAlive(owner: Owner): Promise<SignOfLife>;
  /** Whether it lives, where the store sees a process end. */
  lifeOf(owner: Owner): Promise<boolean | HeartbeatReading>;
}

/** Both are on the store's clock. */
export interface HeartbeatReading {
  readonly heartbeatMs: number | null;
  readonly storeMs: number;
}

export interface SignOfLife {
  /** Called every HEARTBEAT_EVERY_MS. A store that sees a process end by itself has none. */
  heartbeat?(): Promise<unknown>;
  end(): Promise<unknown>;
}

export interface GateLease {
  readonly token: number;
  /** Aborts once another job may get in. */
  readonly signal: AbortSignal;
  /** Resolves to why it had been lost, if it had. It never rejects. */
  release(): Promise<unknown>;
}

type GateRefusal = { readonly outcome: 'deferred'; readonly message: string } & (
  | { readonly reason: 'gate_held' }
  | { readonly reason: 'clock_unsafe'; readonly verdict: Verdict }
);

export const gateHeld = (message: string): GateRefusal => ({ outcome: 'deferred', reason: 'gate_held', message });

/** It may wait for up to `waitMs`. Rejects with a StoreError. */
export type Gate = (waitMs?: number) => Promise<GateLease | GateRefusal>;
export type Gates = (name: string, ttlMs: number) => Gate;

export const HEARTBEAT_EVERY_MS = 2000;
export const HEARTBEAT_TTL_MS = 60_000;
/** A live owner that reaches the store is never silent for longer. */
export const HEARTBEAT_GAP_MS = 1.5 * HEARTBEAT_EVERY_MS;

/** Each lost round is a rival's write, so only a store that shows an old revision can use these up. */
const MOST_ROUNDS = 1000;

/** Applies a change until it is stored, or the document needs no more of it. `change` returns null for that. */
export async function update<Read extends { readonly revision: number }, Content>(
  document: { read(): Promise<Read>; propose(onRevision: number, content: Content): Promise<boolean> },
  change: (current: Read) => Promise<Content | null> | Content | null,
): Promise<void> {
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const current = await document.read();
    const changed = await change(current);
    if (changed === null || (await document.propose(current.revision, changed))) return;
  }
  throw new StoreError('no write takes effect; reads and writes must go to the same server');
}
