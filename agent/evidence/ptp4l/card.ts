// Compares a network card's clock (PHC) with the system's. The device is opened only to read.
import { closeSync, openSync } from 'node:fs';
import { loadLibc } from '../../process/libc.ts';

export interface CardReading {
  readonly minusWallMs: number;
  readonly errorMs: number;
}

const [CLOCK_REALTIME, CLOCKFD, ATTEMPTS] = [0, 3, 5];

export async function cardReader(path: string): Promise<() => CardReading | null> {
  const clockGettime = (await loadLibc()).libc.func('int clock_gettime(int, void *)');
  const [before, card, after] = [new BigInt64Array(2), new BigInt64Array(2), new BigInt64Array(2)];
  const lessMs = ([s = 0n, ns = 0n]: BigInt64Array, [s0 = 0n, ns0 = 0n]: BigInt64Array) =>
    Number(s - s0) * 1e3 + Number(ns - ns0) / 1e6;
  return () => {
    let best: CardReading | null = null;
    let fd: number;
    try {
      // Each time, since a driver that is reloaded makes a new device.
      fd = openSync(path, 'r');
    } catch {
      return null;
    }
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      clockGettime(CLOCK_REALTIME, before);
      const failed = clockGettime((~fd << 3) | CLOCKFD, card);
      clockGettime(CLOCK_REALTIME, after);
      const errorMs = lessMs(after, before) / 2;
      if (failed || errorMs < 0 || (best && best.errorMs < errorMs)) continue;
      best = { minusWallMs: lessMs(card, before) - errorMs, errorMs };
    }
    closeSync(fd);
    return best;
  };
}
