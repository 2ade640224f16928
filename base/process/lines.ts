import type { Readable } from 'node:stream';

export interface LineHandler {
  line(text: string): void;
  /** A line over the limit was dropped. It is never held whole in memory. */
  overlong(): void;
}

const NEWLINE = 0x0a;

/** Splits bytes into lines of at most `maxBytes`. A last line with no newline was cut short, and is never given. */
export function lineSplitter(maxBytes: number, handler: LineHandler): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let bytes = 0;
  const add = (piece: Buffer) => {
    if (bytes <= maxBytes && bytes + piece.length > maxBytes) handler.overlong();
    bytes += piece.length;
    if (bytes > maxBytes) pieces = [];
    else pieces.push(piece);
  };
  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      const line = bytes > maxBytes ? null : Buffer.concat(pieces).toString();
      pieces = [];
      bytes = 0;
      start = end + 1;
      if (line !== null) handler.line(line);
    }
    if (start < chunk.length) add(chunk.subarray(start));
  };
}

/** Gives the event loop a turn after each chunk, so that a flood of lines does not hold up requests. */
export function readLines(stream: Readable, maxBytes: number, handler: LineHandler): void {
  const split = lineSplitter(maxBytes, handler);
  stream.on('data', (chunk: Buffer) => {
    split(chunk);
    if (chunk.length < 4096) return;
    stream.pause();
    setImmediate(() => stream.resume());
  });
}
