// Writes the verdict as the shared memory segments that AWS ClockBound's clients read, in versions 1 and 2.
import { chmodSync, closeSync, constants, fchmodSync, mkdirSync, openSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { FREE_DRIFT_PPM } from '../../base/clocks.ts';
import { Fault, toFault } from '../../base/fault.ts';
import type { Health } from '../../base/health.ts';
import type { Collector, CollectorContext } from '../evidence/collector.ts';

const LAYOUTS = [
  { file: 'shm', version: 1, size: 72, driftAt: 56, statusAt: 64 },
  { file: 'shm0', version: 2, size: 80, driftAt: 64, statusAt: 68 },
] as const;
type Layout = (typeof LAYOUTS)[number];

const MAGIC = 0x43420200_414d5a4en;
const [GENERATION_AT, BODY_AT] = [14, 16];
const [UNKNOWN, SYNCHRONIZED, FREE_RUNNING] = [0, 1, 2];
/** Readers use the coarse monotonic clock, and refuse a date that is ahead of it. */
const BACKDATE_MS = 20;
/** As a guard's grace. */
const VOID_AFTER_MS = 30_000;
/** For a reader that ignores the status. */
const NO_BOUND_MS = 86_400_000;

function encode(layout: Layout, health: Health, monotonicMs: number): Buffer {
  const { safe, state, errorBoundMs, slewPpm, holdoverRemainingMs } = health;
  const bytes = Buffer.alloc(layout.size);
  const writeTime = (ms: number, at: number) => {
    bytes.writeBigInt64LE(BigInt(Math.floor(ms / 1000)), at);
    bytes.writeBigInt64LE(BigInt(Math.floor((ms % 1000) * 1e6)), at + 8);
  };
  bytes.writeBigUInt64LE(MAGIC, 0);
  bytes.writeUInt32LE(layout.size, 8);
  bytes.writeUInt16LE(layout.version, 12);
  writeTime(monotonicMs - BACKDATE_MS, 16);
  writeTime(monotonicMs + Math.min(VOID_AFTER_MS, holdoverRemainingMs ?? Infinity), 32);
  bytes.writeBigInt64LE(BigInt(Math.ceil(Math.min(errorBoundMs ?? NO_BOUND_MS, 4e12) * 1e6)), 48);
  bytes.writeUInt32LE(Math.min(999_999, FREE_DRIFT_PPM + Math.abs(slewPpm ?? 0)) * 1000, layout.driftAt);
  const status = state === 'ok' ? SYNCHRONIZED : FREE_RUNNING;
  bytes.writeUInt32LE(safe && errorBoundMs !== null ? status : UNKNOWN, layout.statusAt);
  return bytes;
}

/** In place, since readers have the file mapped. They wait out an odd generation, and skip one that they have seen. */
function publish(path: string, bytes: Buffer): void {
  const file = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW);
  try {
    const header = Buffer.alloc(BODY_AT);
    if (readSync(file, header, 0, BODY_AT, 0) === 0) fchmodSync(file, 0o644);
    else if (header.readBigUInt64LE(0) !== MAGIC) throw new Error(`${path} is no ClockBound segment`);
    const odd = header.readUInt16LE(GENERATION_AT) | 1;
    bytes.writeUInt16LE(odd, GENERATION_AT);
    writeSync(file, bytes, 0, BODY_AT, 0);
    writeSync(file, bytes, BODY_AT, bytes.length - BODY_AT, BODY_AT);
    // 0 would mean that nothing has been written.
    bytes.writeUInt16LE((odd + 1) % 65_536 || 2, GENERATION_AT);
    writeSync(file, bytes, GENERATION_AT, 2, GENERATION_AT);
  } finally {
    closeSync(file);
  }
}

export function writeClockBound({ settings, status }: CollectorContext): Collector {
  const folder = settings.clockboundDir ?? '';
  let hasTicked = false;
  return {
    follow({ observation, health, now }) {
      // Before its first look the agent knows nothing, and a restart must not tell readers that the status is unknown.
      hasTicked ||= observation?.type === 'tick';
      if (!hasTicked) return;
      try {
        if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o755);
        for (const layout of LAYOUTS) publish(join(folder, layout.file), encode(layout, health, now.monotonicMs));
        status.works();
      } catch (error) {
        const { reason, message } = toFault(error);
        status.fails(new Fault(reason, `cannot write ClockBound's segments: ${message}`));
      }
    },
  };
}
