import { DecodeStream, decodeBuffer, getEncoding } from 'encoding-sniffer';

/** Three bytes hold any byte order mark. Given more, the library would look for HTML's <meta charset> too. */
const BY_MARK = { defaultEncoding: 'UTF-8', maxBytes: 3 };

/** A file's text, in UTF-8 unless its byte order mark says UTF-16. The mark is dropped. */
export const decodeText = (bytes: Buffer): string => decodeBuffer(bytes, BY_MARK);

/** As `decodeText`, for a stream. */
export const decodeStream = (): DecodeStream => new DecodeStream(BY_MARK);

/** The encoding in which `decodeText` reads these bytes: UTF-8, UTF-16LE or UTF-16BE. */
export const encodingOf = (bytes: Buffer): string => getEncoding(bytes, BY_MARK);
