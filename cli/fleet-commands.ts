// The commands that can ask many agents.
import { type Command, Option } from 'commander';
import { UsageError } from '../base/errors.ts';
import { refuseFlagAsValue } from './flag-mistakes.ts';

const TIMES = 'such as 2026-03-04, "2026-03-04 19:30", 2026-03-04T19:30Z, yesterday, or 2h for 2 h ago';

const gather = (value: string, earlier: string[] = []) => [...earlier, value];

/** For the unit of `audit collect`, and to keep a password in the URL out of ps. */
const withVariable = (option: Option) => option.env(`CLOCKWARDEN_${option.name().toUpperCase().replaceAll('-', '_')}`);

const asksAgents = (command: Command, listing = (option: Option) => option): Command =>
  command
    .option(
      '--agent <url>',
      'a URL or unix:PATH; repeat it for many (default: $CLOCKWARDEN_URL, else http://127.0.0.1:9723)',
      gather,
    )
    .addOption(listing(new Option('--agents-file <file>', 'ask these agents, one on each line')))
    .addOption(listing(new Option('--prometheus <url>', 'ask the agents that this Prometheus scrapes')))
    .addOption(listing(new Option('--prometheus-job <name>', 'their job in it (default: clockwarden)')))
    .addOption(new Option('--token-file <file>', "the agents' bearer token").env('CLOCKWARDEN_TOKEN_FILE'))
    .addOption(new Option('--ca-file <file>', "the certificate that signed the agents'").env('CLOCKWARDEN_CA_FILE'))
    .option('--json', 'print JSON');

export function addFleetCommands(program: Command): void {
  asksAgents(program.command('status'))
    .description('say whether the clock is safe; exit 1 if it is not')
    .option('--wait <duration>', 'wait up to this long for a safe clock')
    .action(async (flags) => {
      process.exitCode = await (await import('./status.ts')).runStatus(flags);
    });

  asksAgents(program.command('events'))
    .description('list steps, slews and other events, oldest first')
    .option('--since <time>', `only from this time on, ${TIMES}`)
    .option('--until <time>', 'only up to this time; a day with no time counts whole')
    .option('--after <id>', 'only those after this id (default: the newest)')
    .option('--limit <count>', 'at most this many (default: 100, or all with --since)')
    .action(async (flags) => {
      process.exitCode = await (await import('./events.ts')).runEvents(flags);
    });

  addAudit(program);
}

function addAudit(program: Command): void {
  const asking = ['agent', 'agentsFile', 'prometheus'];
  const audit = asksAgents(program.command('audit'))
    .description('say whether the clock stayed within a limit of UTC; exit 1 if that is not proved')
    .usage('--from <time> --limit <duration> [options]')
    .hook('preSubcommand', refuseFlagAsValue)
    .option('--from <time>', TIMES)
    .option('--to <time>', 'a day with no time counts whole (default: now, or as far as a copy has been kept up)')
    .option('--limit <duration>', 'the furthest that the clock may be from UTC, such as 100ms or 100us')
    .option('--except <file>', 'maintenance windows, one on each line: FROM TO HOSTS REASON')
    .addOption(
      new Option('--state-dir <dir>', 'read the record in this folder, with no agent; repeat it for many')
        .argParser(gather)
        .conflicts(asking),
    )
    .addOption(new Option('--archive <dir>', 'judge every host in this archive').conflicts([...asking, 'stateDir']))
    .option('--head <hash>', 'a head that "audit collect" printed, which the archive must lead to')
    .addOption(new Option('--csv', 'print CSV, with a row for each period').conflicts('json'))
    .option('--html <file>', 'also write a page with a chart')
    .action(async (flags) => {
      process.exitCode = await (await import('./audit.ts')).runAudit(flags);
    });

  const collect: Command = asksAgents(audit.command('collect'), withVariable)
    .description("copy what is new in each agent's record into an archive; exit 1 if one does not answer")
    .requiredOption('--into <dir>', 'the folder of the archive')
    .action(async () => {
      // commander gives "audit" every flag that it knows, also from after the word "collect".
      const isOwn = (name: string) => collect.options.some((option) => option.attributeName() === name);
      const stray = audit.options.find((one) => one.attributeName() in audit.opts() && !isOwn(one.attributeName()));
      if (stray) throw new UsageError(`"audit collect" takes no ${stray.long}; see its --help`);
      process.exitCode = await (await import('./audit-collect.ts')).runCollect(collect.optsWithGlobals());
    });
}
