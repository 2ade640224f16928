// From bytes to lines, a chunk at a time.
import { pipeline, Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';
import { UsageError } from '../../errors.ts';
import type { LineHandler } from '../../process/lines.ts';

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

async function* textOf(bytes: AsyncIterable<Buffer>, unzipped = false): AsyncGenerator<string> {
  const [magic, whole] = await peek(bytes);
  const refusal = REFUSED.find(([pattern]) => pattern.test(magic));
  if (refusal) throw new UsageError(refusal[1]);
  if (magic.startsWith('1f8b')) {
    if (unzipped) throw new UsageError('it is gzipped twice; pipe it through zcat');
    // A failure reaches us through the stream that is returned.
    yield* textOf(
      pipeline(Readable.from(whole, { highWaterMark: 1 }), createGunzip({ chunkSize: 1 << 16 }), () => {}),
      true,
    );
    return;
  }
  const utf16 = /^fffe|^(?:[2-7].00){4}/.test(magic)
    ? 'utf-16le'
    : /^feff|^(?:00[2-7].){4}/.test(magic)
      ? 'utf-16be'
      : null;
  const [wide, narrow] = [utf16 && new TextDecoder(utf16), new StringDecoder()];
  // On a stream of UTF-8, StringDecoder is several times as fast as TextDecoder.
  for await (const chunk of whole) yield wide ? wide.decode(chunk, { stream: true }) : narrow.write(chunk);
}

/** Unlike a child's output, a paste may end its lines in three ways, and its last line in none. */
export async function readAllLines(bytes: AsyncIterable<Buffer>, handler: LineHandler): Promise<void> {
  let unfinished: string | null = '';
  let afterReturn = false;
  const finish = (end: string) => {
    if (unfinished === null || unfinished.length + end.length > LONGEST_LINE) handler.overlong();
    else handler.line(unfinished + end);
    unfinished = '';
  };
  for await (const chunk of textOf(bytes)) {
    if (chunk === '') continue;
    let text = afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk;
    afterReturn = chunk.endsWith('\r');
    if (text.includes('\r')) text = text.replace(/\r\n?/g, '\n');
    let start = 0;
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      finish(text.slice(start, end));
      start = end + 1;
    }
    unfinished = unfinished === null || unfinished.length > LONGEST_LINE ? null : unfinished + text.slice(start);
  }
  if (unfinished !== '') finish('');
}
