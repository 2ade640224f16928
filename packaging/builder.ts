// What the commands that build the packages and the image share.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { errorMessage } from '../base/errors.ts';
import { ALL_ARCHITECTURES, type Architecture } from './architectures.ts';
import { NODE_VERSION } from './node.ts';

export interface BuilderFlags {
  readonly out: string;
  readonly arch: readonly Architecture[];
  readonly node?: readonly string[];
}

export const builder = (script: string, architectures: readonly Architecture[]): Command =>
  new Command(`npm run ${script} --`)
    .option('--out <dir>', 'where the results go', 'release')
    .addOption(new Option('--arch <name...>', 'for these').choices(ALL_ARCHITECTURES).default(architectures))
    .option('--node <archive...>', `carry these, from nodejs.org, one for each --arch (default: Node ${NODE_VERSION})`);

/** Gives `build` a scratch folder, and reports its failure without a stack. */
export function runBuild({ out }: BuilderFlags, build: (work: string) => void): void {
  process.umask(0o022);
  const work = mkdtempSync(join(tmpdir(), 'clockwarden-package-'));
  try {
    mkdirSync(out, { recursive: true });
    build(work);
  } catch (error) {
    console.error(errorMessage(error));
    process.exitCode = 2;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
