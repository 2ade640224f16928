import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { errorCode, Fault, toFault } from '../errors.ts';
import { decodeText } from '../text/decode.ts';
import { printable } from '../text/printable.ts';

export interface Directive {
  /** In lower case. */
  readonly name: string;
  readonly args: readonly string[];
  /** "FILE:LINE". */
  readonly place: string;
}

/** chronyd's own limit. */
const DEEPEST_INCLUDE = 10;
const MAX_FILE_BYTES = 1 << 20;
const MAX_FILES = 1000;
export const NTP_SOURCE_DIRECTIVES = ['server', 'pool', 'peer'];

export function parseDirectives(text: string, file: string): Directive[] {
  return text.split(/\r\n|\r|\n/).flatMap((line, index) => {
    const [name, ...args] = line.trim().split(/\s+/);
    if (!name || /^[#!;%]/.test(name)) return [];
    const place = `${file}:${index + 1}`;
    if (!/^[a-z_]\w*$/i.test(name)) {
      throw new Fault('malformed', `${place}: "${printable(name, 40)}" is not a chrony directive`);
    }
    return [{ name: name.toLowerCase(), args, place }];
  });
}

/** The directives in the order that chronyd reads them, with include, confdir and sourcedir followed. */
export const readConfig = (file: string): Promise<Directive[]> =>
  followIncludes([{ name: 'include', args: [file.replace(/[*?[\\]/g, '\\$&')], place: file }]);

export async function followIncludes(directives: readonly Directive[]): Promise<Directive[]> {
  let filesRead = 0;
  async function follow(level: readonly Directive[], depth: number): Promise<Directive[]> {
    const parts: Directive[][] = [];
    for (const directive of level) {
      const files = await filesNamedBy(directive);
      if (!files) parts.push([directive]);
      for (const file of files ?? []) {
        if (depth >= DEEPEST_INCLUDE || ++filesRead > MAX_FILES) {
          const limits = `${DEEPEST_INCLUDE} levels or ${MAX_FILES} files`;
          throw new Fault('malformed', `${directive.place}: the includes pass ${limits}; does a file include itself?`);
        }
        const inner = parseDirectives(await readText(file), file);
        const isSourceFile = directive.name === 'sourcedir';
        parts.push(
          isSourceFile
            ? inner.filter(({ name }) => NTP_SOURCE_DIRECTIVES.includes(name))
            : await follow(inner, depth + 1),
        );
      }
    }
    return parts.flat();
  }
  return follow(directives, 0);
}

async function readText(file: string): Promise<string> {
  const info = await stat(file).catch((error: unknown) => unreadable(file, error));
  if (!info.isFile()) throw new Fault('malformed', `${file} is not a regular file`);
  if (info.size > MAX_FILE_BYTES) throw new Fault('malformed', `${file} is over the limit of 1 MiB`);
  return decodeText(await readFile(file).catch((error: unknown) => unreadable(file, error)));
}

function unreadable(path: string, error: unknown): never {
  throw new Fault(toFault(error).reason, `cannot read ${path} (${errorCode(error)})`);
}

function filesNamedBy({ name, args }: Directive): Promise<string[]> | null {
  if (name === 'include') return expandGlob(resolve(args[0] ?? ''));
  if (name === 'confdir') return filesIn(args, '.conf');
  return name === 'sourcedir' ? filesIn(args, '.sources') : null;
}

/** Sorted by name. Where two folders hold the same name, the first wins. */
async function filesIn(folders: readonly string[], suffix: string): Promise<string[]> {
  const byName = new Map<string, string>();
  for (const folder of folders) {
    for (const name of await visibleNames(folder)) {
      if (name.endsWith(suffix) && !byName.has(name)) byName.set(name, join(folder, name));
    }
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

/** A missing folder is empty. A forbidden one is an error, or its sources would seem not to exist. */
async function visibleNames(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch((error: unknown) =>
    ['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '') ? [] : unreadable(folder, error),
  );
  return names.filter((name) => !name.startsWith('.')).sort();
}

const hasWildcard = (pattern: string): boolean => /[*?[]/.test(pattern.replace(/\\./g, ''));

/** As glob(3) does it. Node 20 has no glob, and the libraries pass over forbidden folders in silence. */
async function expandGlob(pattern: string): Promise<string[]> {
  if (!hasWildcard(pattern)) return [pattern.replace(/\\(.)/g, '$1')];
  const source = basename(pattern).replace(/\[!?[^\]]+\]|\\?\W/g, (part) => {
    if (part.startsWith('[') && part.length > 1) return part.replace('[!', '[^');
    return part === '*' ? '.*' : part === '?' ? '.' : `\\${part.at(-1)}`;
  });
  const matcher = new RegExp(`^${source}$`);
  const paths: string[] = [];
  for (const folder of await expandGlob(dirname(pattern))) {
    for (const name of await visibleNames(folder)) if (matcher.test(name)) paths.push(join(folder, name));
  }
  return paths;
}
