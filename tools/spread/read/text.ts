// From a file's text to its jobs.
import { basename, dirname } from 'node:path';
import { UsageError } from '../../../base/errors.ts';
import { emptyInput, type InputNote, joinInputs, type ParsedInput } from '../job.ts';
import { type ReadOptions, readCrontab } from './crontab.ts';
import { readCsv } from './csv.ts';
import { looksLikeCsv } from './csv-layout.ts';
import { looksLikeJava, readJava } from './java.ts';
import { looksLikeManifest, readManifest } from './kubernetes.ts';
import { fencedBlocks } from './markdown.ts';
import { maskSecrets } from './secrets.ts';
import { readTimer } from './timer.ts';
import { dropInsOf, filesOfUnit } from './units.ts';

const KUBECTL_TABLE = /^(NAMESPACE +)?NAME +SCHEDULE .*SUSPEND/;
const LONGEST_NAME = 10_000;

/** Tells the kind of a file by its name and its content. */
function readKind(file: string, text: string, options: ReadOptions): ParsedInput {
  if (looksLikeJava(file, text)) return readJava(file, text, options);
  if (looksLikeManifest(text)) return readManifest(file, text);
  if (file.endsWith('.timer') || /^\[Timer\]\s*$/m.test(text)) {
    const found = emptyInput();
    const [unit, folders] = [basename(file), file.endsWith('.timer') ? [dirname(file)] : []];
    const files = [{ file, text }, ...dropInsOf(unit, folders, found.problems)];
    return joinInputs([readTimer(unit, files, (name) => filesOfUnit(name, folders, found.problems) ?? []), found]);
  }
  if (KUBECTL_TABLE.test(text)) throw new UsageError('give kubectl "-o yaml" or "-o json"');
  return (/\.[ct]sv$/i.test(file) || looksLikeCsv(text) ? readCsv : readCrontab)(file, text, options);
}

/** Of Markdown only the fenced blocks are read. Beside those with jobs, there may be some with commands or output. */
function readBlocks(file: string, text: string, options: ReadOptions): ParsedInput {
  const blocks = /\.(java|kt|ya?ml|json)$/.test(file) ? [] : fencedBlocks(text);
  if (blocks.length === 0) return readKind(file, text, options);
  const inputs = blocks.map((block) => readKind(file, block.text, options));
  const hasJobs = ({ jobs }: ParsedInput) => jobs.length > 0;
  const message = 'no job was found in this fenced block';
  const passed = (index: number) => ({
    ...emptyInput(),
    warnings: [{ file, line: blocks[index]?.line ?? null, message }],
  });
  return joinInputs(inputs.some(hasJobs) ? inputs.map((one, index) => (hasJobs(one) ? one : passed(index))) : inputs);
}

export function readText(file: string, text: string, options: ReadOptions): ParsedInput {
  const { jobs, problems, warnings, unreadClaims } = readBlocks(file, text, options);
  const masked = (note: InputNote) => ({ ...note, message: maskSecrets(note.message) });
  return {
    jobs: jobs.map((job) => ({ ...job, name: maskSecrets(job.name.slice(0, LONGEST_NAME)) })),
    problems: problems.map(masked),
    warnings: warnings.map(masked),
    unreadClaims,
  };
}
