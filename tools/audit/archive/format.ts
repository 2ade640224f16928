// A file of the archive. spec/audit-archive.md describes it.
import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { errorCode, UsageError } from '../../../base/errors.ts';

export const HEADER = 'clockwarden-archive 1 ';
export const HOST = 'host ';
export const DAMAGED = 'damaged ';
export const SEAL = 'sha256 ';
const SEAL_BYTES = SEAL.length + 64 + 1;
/** A first collect of a large fleet is longer than one read can be. */
const PIECE_BYTES = 4 << 20;

const maybeTime = v.optional(v.number());
const HeaderSchema = v.object({
  number: v.number(),
  previous: v.nullable(v.string()),
  atMs: v.number(),
  unseen: v.array(v.object({ fromMs: v.number(), toMs: v.number() })),
});
const EntrySchema = v.object({
  host: v.string(),
  url: v.string(),
  hostname: v.optional(v.string()),
  cameMs: maybeTime,
  leftMs: maybeTime,
  error: v.optional(v.string()),
  /** Where there are no lines: the last that an earlier file has. */
  last: v.optional(v.string()),
  scraped: v.optional(v.object({ atMs: v.number(), within: v.array(v.tuple([v.number(), v.number()])) })),
});
export type Header = v.InferOutput<typeof HeaderSchema>;
export type Entry = v.InferOutput<typeof EntrySchema>;

/** In ASCII, so that a byte is a character. */
export const toLine = (word: string, value: unknown): string =>
  `${word}${JSON.stringify(value).replace(/[^ -~]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`)}\n`;

function parse<Value>(schema: v.GenericSchema<unknown, Value>, json: string): Value | null {
  try {
    return v.parse(schema, JSON.parse(json));
  } catch {
    return null;
  }
}
export const parseEntry = (line: string): Entry | null => parse(EntrySchema, line.slice(HOST.length));

export const fileName = (number: number): string => `${String(number).padStart(8, '0')}.txt`;

/** A collect writes here first. The number is that of the file which it means to become. */
export const draftName = (number: number, id: string): string => `.${fileName(number)}.${id}.tmp`;
const DRAFT = /^\.(\d+)\.txt\.[0-9a-f]{8}\.tmp$/;

/** `problems` are those that the names alone show. */
export function listArchive(flag: string, folder: string) {
  let names: string[];
  try {
    names = readdirSync(folder).sort();
  } catch (error) {
    throw new UsageError(`${flag}: cannot read ${folder} (${errorCode(error)}); check the path and its permissions`);
  }
  const numberOf = (name: string) => Number.parseInt(name, 10);
  const isOurs = (name: string) => numberOf(name) > 0 && name === fileName(numberOf(name));
  const numbers = names.filter(isOurs).map(numberOf);
  const drafts = names.flatMap((name) => (DRAFT.test(name) ? { name, number: numberOf(name.slice(1)) } : []));
  const problems = names
    .filter((name) => !isOurs(name) && !DRAFT.test(name) && name !== 'lost+found')
    .map((name) => `${name} was added: no collect wrote it`);
  for (const [index, number] of numbers.sort((a, b) => a - b).entries()) {
    const first = (numbers[index - 1] ?? 0) + 1;
    if (number === first + 1) problems.push(`${fileName(first)} is missing`);
    else if (number > first) problems.push(`${fileName(first)} to ${fileName(number - 1)} are missing`);
  }
  return { numbers, drafts, problems };
}

export interface ArchiveFile {
  readonly header: Header;
  readonly hash: string;
  /** Whole lines, without the seal. */
  readonly pieces: readonly Buffer[];
}

/** The file, or what is wrong with it. */
export function readArchiveFile(folder: string, number: number): ArchiveFile | string {
  const name = fileName(number);
  let pieces: Buffer[];
  try {
    pieces = piecesOf(join(folder, name));
  } catch (error) {
    return `${name} cannot be read (${errorCode(error)})`;
  }
  const last = pieces.pop() ?? Buffer.alloc(0);
  const seal = last.subarray(-SEAL_BYTES).toString('latin1');
  if (!/^sha256 [0-9a-f]{64}\n$/.test(seal)) return `${name} was cut or changed: it does not end with its hash`;
  pieces.push(last.subarray(0, -SEAL_BYTES));
  const hash = pieces.reduce((sum, piece) => sum.update(piece), createHash('sha256')).digest('hex');
  if (seal !== `${SEAL}${hash}\n`) return `${name} was changed: it does not match its hash`;
  const line = pieces[0]?.toString('latin1', 0, pieces[0].indexOf('\n')) ?? '';
  const header = line.startsWith(HEADER) && parse(HeaderSchema, line.slice(HEADER.length));
  if (!header) return `${name} is not of version 1; if a later release wrote it, upgrade this one`;
  if (header.number !== number) return `${name} is out of place: it was written as ${fileName(header.number)}`;
  return { header, hash, pieces };
}

function piecesOf(path: string): Buffer[] {
  const [file, pieces]: [number, Buffer[]] = [openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), []];
  try {
    for (let [position, { size }] = [0, fstatSync(file)]; position < size; ) {
      const room = Buffer.allocUnsafe(Math.min(PIECE_BYTES, size - position));
      const piece = room.subarray(0, readSync(file, room, 0, room.length, position));
      if (piece.length === 0) break;
      const length = position + piece.length < size ? piece.lastIndexOf('\n') + 1 || piece.length : piece.length;
      pieces.push(piece.subarray(0, length));
      position += length;
    }
    return pieces;
  } finally {
    closeSync(file);
  }
}

const [NEWLINE, HOST_BYTE] = [10, HOST.charCodeAt(0)];

/** Calls back with each host's entry, and then with each of its lines, where that lies. */
export function eachLine(
  { pieces }: ArchiveFile,
  takeEntry: (line: string) => void,
  takeLine: (bytes: Buffer, from: number, to: number) => void,
): void {
  for (const [index, piece] of pieces.entries()) {
    let from = index === 0 ? piece.indexOf(NEWLINE) + 1 : 0;
    for (let to = piece.indexOf(NEWLINE, from); to >= 0; to = piece.indexOf(NEWLINE, from)) {
      if (piece[from] === HOST_BYTE) takeEntry(piece.toString('latin1', from, to));
      else takeLine(piece, from, to);
      from = to + 1;
    }
  }
}
