// Which sources chronyd will follow, and which the agent may ask, by the options in its config. Its report of the
// sources does not carry them.
import { isIP } from 'node:net';
import { type HostAndPort, NTP_PORT } from '../../../../base/address.ts';
import type { ReportedSource } from '../../../verdict/daemon-report.ts';
import type { Source } from '../reports.ts';
import { type Directive, NTP_SOURCE_DIRECTIVES } from './directives.ts';
import type { ChronyConfig } from './find.ts';
import { last } from './values.ts';

/** The first argument is the source's name or driver, whatever it is. */
const has = ({ args }: Directive, option: string): boolean => args.slice(1).some((arg) => arg.toLowerCase() === option);
const isAuthenticated = (directive: Directive): boolean => has(directive, 'nts') || has(directive, 'key');

function refclockName({ args }: Directive, index: number): string {
  const place = args.findIndex((arg) => arg.toLowerCase() === 'refid');
  return place > 0 ? (args[place + 1] ?? '').slice(0, 4) : `${args[0]?.slice(0, 3)}${index}`;
}

export const refclockDevice = (config: ChronyConfig | null, wanted: string): string | undefined =>
  config?.directives.filter(({ name }) => name === 'refclock').find((one, index) => refclockName(one, index) === wanted)
    ?.args[1];

interface Options extends Record<'noselect' | 'trust' | 'require', boolean> {
  /** Null if a plain reply would not be the one that chronyd takes. */
  readonly port: number | null;
}

function plainPort(directive: Directive): number | null {
  if (directive.name === 'refclock' || isAuthenticated(directive) || has(directive, 'offset')) return null;
  const place = directive.args.findLastIndex((arg) => arg.toLowerCase() === 'port');
  const port = place > 0 ? Number(directive.args[place + 1]) : NTP_PORT;
  return Number.isInteger(port) && port > 0 && port < 2 ** 16 ? port : null;
}

/** The options in force, by the name that the config gives each source, in lower case. */
function optionsByName(config: ChronyConfig): Map<string, Options> {
  const servers = config.directives.filter(({ name }) => NTP_SOURCE_DIRECTIVES.includes(name));
  const refclocks = config.directives.filter(({ name }) => name === 'refclock');
  const mode = last(config, 'authselectmode')?.args[0]?.toLowerCase() ?? 'mix';
  const kinds = new Set(servers.filter((one) => !has(one, 'noselect')).map(isAuthenticated));
  const dropsPlain = mode === 'require' || (mode === 'prefer' && kinds.has(true));
  const entry = (name: string, directive: Directive, isPlain: boolean) => {
    const noselect = has(directive, 'noselect') || (isPlain && dropsPlain);
    const isFavoured = mode === 'mix' && kinds.size === 2 && !isPlain;
    const [trust, require] = [isFavoured || has(directive, 'trust'), isFavoured || has(directive, 'require')];
    return [
      name.toLowerCase(),
      { noselect, trust, require: require && !noselect, port: plainPort(directive) },
    ] as const;
  };
  const entries = [
    ...servers.map((one) => entry(one.args[0] ?? '', one, !isAuthenticated(one))),
    ...refclocks.map((one, index) => entry(refclockName(one, index), one, false)),
  ];
  // Of two lines for one address, chronyd keeps the first. For a name, it may use both.
  const byName = new Map<string, Options>();
  for (const [name, options] of entries) {
    const first = byName.get(name) ?? options;
    byName.set(name, first.port === options.port ? first : { ...first, port: null });
  }
  return byName;
}

/** `prefer` gives no role: it only chooses among sources that agree. */
export function rolesOf(sources: readonly Source[], config: ChronyConfig): Pick<ReportedSource, 'role' | 'server'>[] {
  const byName = optionsByName(config);
  const options = sources.map(({ name, givenName }) => byName.get((givenName ?? name).toLowerCase()));
  const waitsForRequired =
    [...byName.values()].some(({ require }) => require) &&
    !sources.some(({ reach }, index) => reach !== 0 && (options[index]?.require ?? true));
  // chrony 3 does not say which name an address came from. A pool's is safe to ask if no source has other options.
  const isPlainPool =
    config.directives.some(({ name }) => name === 'pool') &&
    [...byName.values()].every(({ port }) => port === NTP_PORT);
  return sources.map(({ name, givenName, state, mode }, index) => {
    const option = options[index];
    const port = option ? option.port : isPlainPool && givenName === undefined && NTP_PORT;
    const server = port && isIP(name) && mode !== 'reference clock' ? { host: name, port } : undefined;
    // A source that is in use shows that the file is not what chronyd runs on.
    const isUsed = state === 'sync' || state === 'candidate';
    if (!isUsed && (waitsForRequired || option?.noselect)) return { server, role: 'ignored' };
    return { server, role: option?.trust ? 'trusted' : undefined };
  });
}

/** For a chronyd that cannot be asked. Names are not looked up, and no server is asked that another source outranks. */
export function serversIn(config: ChronyConfig): HostAndPort[] {
  const voters = [...optionsByName(config)].filter(([, { noselect }]) => !noselect);
  const trusted = voters.filter(([, { trust }]) => trust);
  const servers = trusted.length > 0 ? trusted : voters;
  if (servers.some(([, { port }]) => port === null)) return [];
  return servers.flatMap(([host, { port }]) => (port && isIP(host) ? { host, port } : []));
}
