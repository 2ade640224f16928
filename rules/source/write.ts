import { Command } from 'commander';
import { writeFiles } from '../../scripts/write-files.ts';
import { DEFAULTS, type RuleOptions, ruleFiles } from './files.ts';
import { runbookUrlOption, thresholdsOption } from './options.ts';

const MATCHER = String.raw`\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*"([^"\\\n]|\\.)*"\s*`;

const command = new Command('npm run rules --')
  .description('Writes the Prometheus and Alertmanager files.')
  .option('--selector <matchers>', "the label matchers of the agents' targets", DEFAULTS.selector)
  .addOption(runbookUrlOption)
  .addOption(thresholdsOption)
  .option('--out <dir>', 'where the files go', 'rules');
const flags = command.parse().opts<RuleOptions & { out: string }>();

if (!new RegExp(`^${MATCHER}(,${MATCHER})*$`).test(flags.selector)) {
  command.error(`--selector takes label matchers with no braces, in the shell's quotes: --selector 'job="time"'`, {
    exitCode: 2,
  });
}
console.log(writeFiles(flags.out, ruleFiles(flags)).join('\n'));
