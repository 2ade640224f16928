import { access } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { parseArgs } from 'node:util';
import { errorCode } from '../../../../base/errors.ts';
import { Fault } from '../../../../base/fault.ts';
import type { Daemon } from '../../host/daemons.ts';
import { type Directive, followIncludes, parseStrictly, readConfig } from './directives.ts';

const USUAL_FILES = ['/etc/chrony/chrony.conf', '/etc/chrony.conf'];
const OPTIONS_WITH_VALUES = Object.fromEntries(
  [...'fFlLPtu'].map((short) => [short, { type: 'string', short } as const]),
);

export interface ChronyConfig {
  readonly file: string;
  readonly directives: readonly Directive[];
  /** chronyd was started with -R, which disarms a makestep that has a limit. */
  readonly restarted: boolean;
}

export class NoConfig extends Fault {
  constructor() {
    super('unavailable', "chrony's config was not found; name it with --chrony-config");
  }
}

export const chronydCommandLine = ({ args }: Daemon) =>
  parseArgs({ args: [...args], options: OPTIONS_WITH_VALUES, strict: false });

/** The named file, else what the running chronyd was started with, else the distribution's usual file. */
export async function loadConfig(
  named: string | null,
  daemons: readonly Daemon[],
  parse = parseStrictly,
): Promise<ChronyConfig> {
  if (named) return { file: named, directives: await readConfig(named, parse), restarted: false };

  const commandLines = daemons
    .filter(({ name }) => name === 'chronyd')
    .map(chronydCommandLine)
    // These do not control the clock, or are gone in a moment.
    .filter(({ values }) => !values.q && !values.Q && !values.p);
  const steering = commandLines.filter(({ values }) => !values.x);
  const candidates = steering.length > 0 ? steering : commandLines;
  if (new Set(candidates.map(({ values }) => values.f)).size > 1) {
    throw new Fault('unavailable', 'several chronyd are running; name the right config with --chrony-config');
  }

  const { values, positionals } = candidates[0] ?? { values: {}, positionals: [] };
  const restarted = values.R === true;
  if (positionals.length > 0) {
    const file = "chronyd's command line";
    const given = await parse(Buffer.from(positionals.join('\n')), file, false);
    return { file, directives: await followIncludes(given, parse), restarted };
  }
  const file = typeof values.f === 'string' ? values.f : await usualFile();
  if (!file || !isAbsolute(file)) throw new NoConfig();
  return { file, directives: await readConfig(file, parse), restarted };
}

async function usualFile(): Promise<string | undefined> {
  for (const file of USUAL_FILES) {
    if ((await access(file).catch(errorCode)) !== 'ENOENT') return file;
  }
  return undefined;
}
