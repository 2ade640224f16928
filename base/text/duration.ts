const UNITS: readonly (readonly [name: string, ms: number, usedBelow: number])[] = [
  ['s', 1e3, 120],
  ['min', 60e3, 120],
  ['h', 3600e3, 48],
];

/** The size of a span as a person would say it, without its sign: "0.42 ms", "30.0 s", "8.3 h". */
export function formatDuration(signedMs: number): string {
  const ms = Math.abs(signedMs);
  if (ms < 999.5) return `${Number(ms.toFixed(ms < 1 ? 3 : ms < 10 ? 1 : 0))} ms`;
  for (const [name, unitMs, usedBelow] of UNITS) {
    if (ms / unitMs < usedBelow) return `${(ms / unitMs).toFixed(1)} ${name}`;
  }
  return `${(ms / 86_400e3).toFixed(1)} days`;
}

/** For a limit, and what is held against one. No digit is dropped, so a figure never seems to be on the wrong side. */
export function formatExactly(signedMs: number): string {
  const ms = Math.abs(signedMs);
  const [name, unitMs] = ms < 1 ? ['µs', 1e-3] : ms < 1e3 ? ['ms', 1] : ['s', 1e3];
  return `${Number((ms / unitMs).toPrecision(15))} ${name}`;
}

export const formatOffset = (offsetMs: number): string =>
  `${formatDuration(offsetMs)} ${offsetMs < 0 ? 'behind' : 'ahead'}`;

export const formatStep = (sizeMs: number): string => `${sizeMs < 0 ? 'back' : 'forward'} ${formatDuration(sizeMs)}`;
