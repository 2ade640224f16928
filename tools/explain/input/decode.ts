// From bytes to lines, a chunk at a time.
import { pipeline, type Transform } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UsageError } from '../../../base/errors.ts';
import type { LineHandler } from '../../../base/process/lines.ts';
import { decodeStream } from '../../../base/text/decode.ts';

/** `events --json` prints up to 10,000 events on one line. */
export const LONGEST_LINE = 8 << 20;
const MAGIC_BYTES = 8;

const REFUSED: readonly (readonly [magic: RegExp, why: string])[] = [
  [/^4c504b5348485248/, 'it is a journal file; give its folder to --journal-dir'],
  [/^fd377a585a00/, 'it is compressed with xz; pipe it through xzcat'],
  [/^28b52ffd/, 'it is compressed with zstd; pipe it through zstdcat'],
  [/^425a683\d3141/, 'it is compressed with bzip2; pipe it through bzcat'],
  [/^504b0304/, 'it is a zip archive; pipe it through "unzip -p"'],
];

/** The first bytes in hex, and the whole stream still to be read. */
async function peek(bytes: AsyncIterable<Buffer>): Promise<[string, AsyncIterable<Buffer>]> {
  const iterator = bytes[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < MAGIC_BYTES) {
    const { done, value } = await iterator.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  async function* whole() {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head.toString('hex', 0, MAGIC_BYTES), whole()];
}

async function* unzipped(bytes: AsyncIterable<Buffer>, wasGzipped = false): AsyncGenerator<Buffer> {
  const [magic, whole] = await peek(bytes);
  const refusal = REFUSED.find(([pattern]) => pattern.test(magic));
  if (refusal) throw new UsageError(refusal[1]);
  if (!magic.startsWith('1f8b')) return yield* whole;
  if (wasGzipped) throw new UsageError('it is gzipped twice; pipe it through zcat');
  yield* unzipped(through(whole, createGunzip({ chunkSize: 1 << 16 })), true);
}

/** A failure reaches the caller through the stream that is returned. */
const through = (bytes: AsyncIterable<Buffer>, transform: Transform): Transform => pipeline(bytes, transform, () => {});

/** Not readline, which holds a line of any length in memory. */
export async function readAllLines(bytes: AsyncIterable<Buffer>, handler: LineHandler): Promise<void> {
  let hasReturns = false;
  const emit = (line: string) => {
    if (line.length > LONGEST_LINE) handler.overlong();
    else if (!hasReturns || !line.includes('\r')) handler.line(line);
    else for (const part of line.replace(/\r{1,2}$/, '').split('\r')) handler.line(part);
  };
  let unfinished = '';
  for await (const text of through(unzipped(bytes), decodeStream()) as AsyncIterable<string>) {
    hasReturns ||= text.includes('\r');
    const lines = text.split('\n');
    lines[0] = unfinished.length > LONGEST_LINE ? unfinished : unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    lines.forEach(emit);
  }
  // A paste often lacks its last newline.
  if (unfinished) emit(unfinished);
}
