import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { machine, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { errorMessage } from '../../agent/errors.ts';
import { VERSION } from '../../agent/version.ts';
import { stage } from './files.ts';
import { FORMATS } from './formats.ts';

const names = Object.keys(FORMATS);
const flags = new Command('npm run package --')
  .description('Builds a .deb, an .rpm and a tarball, each with its own Node.')
  .option('--out <dir>', 'where they go', 'release')
  .option('--release <number>', 'the revision of the packages', '1')
  .option('--maintainer <name>', 'who the packages name', 'clockwarden')
  .addOption(new Option('--format <name...>', 'only these').choices(names).default(names))
  .parse()
  .opts<{ out: string; release: string; maintainer: string; format: (keyof typeof FORMATS)[] }>();

process.umask(0o022);
const work = mkdtempSync(join(tmpdir(), 'clockwarden-package-'));
try {
  if (!/^\d[\w.]*$/.test(flags.release)) throw new Error('--release is a digit, then digits, letters or dots');
  if (!/^[^\n%]+$/.test(flags.maintainer)) throw new Error('--maintainer is one line, with no "%"');
  const out = resolve(flags.out);
  mkdirSync(out, { recursive: true });
  const glibc = stage(join(work, 'root'));
  for (const format of flags.format) console.log(FORMATS[format]({ ...flags, work, out, glibc, version: VERSION }));
  console.log(`For ${machine()} with glibc ${glibc} or later. They carry Node ${process.versions.node}.`);
} catch (error) {
  console.error(errorMessage(error));
  process.exitCode = 2;
} finally {
  rmSync(work, { recursive: true, force: true });
}
