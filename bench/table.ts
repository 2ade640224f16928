import { cpus } from 'node:os';
import { findProgram } from '../scripts/programs.ts';
import { createRig } from '../test/rig/rig.ts';

/** Runs the benchmarks that the command line names, or all, and prints a Markdown table. Resolves to whether all were met. */
export async function printTable(headings, benchmarks) {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
  const unknown = names.find((name) => !Object.hasOwn(benchmarks, name));
  if (unknown) {
    console.error(`There is no benchmark "${unknown}"; there are ${Object.keys(benchmarks).join(', ')}.`);
    process.exit(2);
  }

  console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}. Median (range).\n`);
  console.log(`| ${headings.join(' | ')} |\n|${'---|'.repeat(headings.length)}`);
  let allMet = true;
  for (const name of names) {
    const rig = createRig(findProgram);
    try {
      for (const { cells, isMet = true } of await benchmarks[name](rig)) {
        console.log(
          `| ${headings.map((_, column) => cells[column] ?? '').join(' | ')}${isMet ? '' : ': **missed**'} |`,
        );
        allMet &&= isMet;
      }
    } finally {
      await rig.close();
    }
  }
  return allMet;
}
