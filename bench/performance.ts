// Measures each cost beside its peer, and prints a Markdown table. `npm run bench -- locks idle` runs some of them.
import { cpus } from 'node:os';
import { findProgram } from '../scripts/programs.ts';
import { createRig } from '../test/rig/rig.ts';
import { commands } from './rows/commands.ts';
import { guard } from './rows/guard.ts';
import { healthz, metrics } from './rows/http.ts';
import { idle } from './rows/idle.ts';
import { locks } from './rows/locks.ts';

const BENCHMARKS = { metrics, healthz, guard, locks, idle, commands };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}"; there are ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}. Median (range).\n`);
console.log('| What | Measured | Beside | Ratio | Target |\n|---|---|---|---|---|');
for (const name of names) {
  const rig = createRig(findProgram);
  try {
    for (const { cells, isMet = true } of await BENCHMARKS[name](rig)) {
      const [what, ours, beside = '', ratio = '', target = ''] = cells;
      console.log(`| ${[what, ours, beside, ratio, isMet ? target : `${target}: **missed**`].join(' | ')} |`);
      if (!isMet) process.exitCode = 1;
    }
  } finally {
    await rig.close();
  }
}
