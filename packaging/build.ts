import { join, resolve } from 'node:path';
import { Option } from 'commander';
import { VERSION } from '../base/version.ts';
import { DEFAULTS, type RuleOptions, ruleFiles } from '../rules/source/files.ts';
import { runbookUrlOption, thresholdsOption } from '../rules/source/options.ts';
import { writeFiles } from '../scripts/write-files.ts';
import { OWN_ARCHITECTURE } from './architectures.ts';
import { type BuilderFlags, builder, runBuild } from './builder.ts';
import { SHARE, stage } from './files.ts';
import { FORMATS } from './formats.ts';

const names = Object.keys(FORMATS);
const flags = builder('package', [OWN_ARCHITECTURE])
  .description('Builds a .deb, an .rpm and a tarball, each with its own Node.')
  .option('--release <number>', 'the revision of the packages', '1')
  .option('--maintainer <name>', 'who the packages name', 'clockwarden')
  .addOption(new Option('--format <name...>', 'only these').choices(names).default(names))
  .addOption(runbookUrlOption)
  .addOption(thresholdsOption)
  .parse()
  .opts<
    BuilderFlags &
      Omit<RuleOptions, 'selector'> & { release: string; maintainer: string; format: (keyof typeof FORMATS)[] }
  >();

runBuild(flags, (scratch) => {
  if (!/^\d[\w.]*$/.test(flags.release)) throw new Error('--release is a digit, then digits, letters or dots');
  if (!/^[^\n%]+$/.test(flags.maintainer)) throw new Error('--maintainer is one line, with no "%"');
  for (const architecture of new Set(flags.arch)) {
    const work = join(scratch, architecture);
    const glibc = stage(join(work, 'root'), architecture, flags.node);
    writeFiles(join(work, 'root', SHARE, 'rules'), ruleFiles({ ...DEFAULTS, ...flags }));
    const build = { ...flags, work, out: resolve(flags.out), architecture, glibc, version: VERSION };
    for (const format of flags.format) console.log(FORMATS[format](build));
    console.log(`For ${architecture} with glibc ${glibc} or later.`);
  }
});
