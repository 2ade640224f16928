import { BlockList, isIP } from 'node:net';
import { type Directive, NTP_SOURCE_DIRECTIVES } from '../chrony/config.ts';
import type { ChronyConfig } from '../chrony/find-config.ts';
import { Fault } from '../errors.ts';
import { formatDuration } from '../text/duration.ts';
import { printable } from '../text/printable.ts';

interface Risk {
  readonly severity: 'warning' | 'info';
  readonly fix: string;
  /** The message, if the config has this risk. */
  find(config: ChronyConfig): string | undefined | false;
}

/** At this rate, 30 s takes 50 minutes. */
const SLOW_SLEW_PPM = 10_000;
/** The fewest that can outvote one falseticker. */
const ENOUGH_SOURCES = 3;

const RISKS = {
  steps_any_time: {
    severity: 'warning',
    fix: 'give makestep a limit, such as "makestep 1 3", unless this is a guest that is often paused',
    find(config) {
      const step = makestep(config);
      return step && step.limit < 0 && `${step.place}: chronyd may step the clock at any time, for ${step.when}`;
    },
  },
  steps_after_restart: {
    severity: 'info',
    fix: 'restart chronyd only while the clock is right, or restart it with -R',
    find(config) {
      if (config.restarted) return false;
      const step = makestep(config);
      const initial = last(config, 'initstepslew');
      if (step && step.limit > 0) return `${step.place}: each restart of chronyd may step the clock, for ${step.when}`;
      return initial && `${initial.place}: each restart of chronyd may step the clock`;
    },
  },
  slow_slew: {
    severity: 'warning',
    fix: 'remove maxslewrate: the default corrects 30 s in 6 minutes',
    find(config) {
      const directive = last(config, 'maxslewrate');
      const ppm = directive && numberAt(directive, 0);
      if (!directive || ppm === undefined || ppm >= SLOW_SLEW_PPM) return false;
      const time = ppm > 0 ? formatDuration((30_000 / ppm) * 1e6) : 'for ever';
      return `${directive.place}: at ${ppm} ppm, a 30 s error would take ${time} to slew`;
    },
  },
  few_sources: {
    severity: 'info',
    fix: "list four sources, unless the one source is your cloud's own time service",
    find(config) {
      const count = config.directives.reduce((sum, directive) => sum + sourcesIn(directive), 0);
      return count < ENOUGH_SOURCES && `${config.file}: it takes 3 sources to outvote a wrong one, and it has ${count}`;
    },
  },
  mixed_sources: {
    severity: 'warning',
    fix: 'use internal or public sources, not both, so that hosts cannot follow different times',
    find({ directives }) {
      const servers = directives.filter((one) => NTP_SOURCE_DIRECTIVES.includes(one.name) && sourcesIn(one) > 0);
      const [internal, open] = ['internal', 'public'].map((kind) => servers.find((one) => kindOf(one) === kind));
      return internal && open && `${internal.place} names an internal source, and ${open.place} a public one`;
    },
  },
  local_reference: {
    severity: 'warning',
    fix: 'remove "local", unless this host serves time to an isolated network',
    find(config) {
      const place = last(config, 'local')?.place;
      return place && `${place}: with no source left, chronyd will call its own clock synchronised`;
    },
  },
  no_rtcsync: {
    severity: 'info',
    fix: 'add "rtcsync"',
    find: (config) =>
      !last(config, 'rtcsync') &&
      !last(config, 'rtcfile') &&
      `${config.file}: the hardware clock is left to drift, so the host may boot into a wrong time`,
  },
  cmdport_closed: {
    severity: 'warning',
    fix: 'remove "cmdport 0" (the port listens on loopback only), or give the agent chronyd\'s socket',
    find(config) {
      const directive = last(config, 'cmdport');
      return (
        directive && numberAt(directive, 0) === 0 && `${directive.place}: only root and chrony's user can ask chronyd`
      );
    },
  },
  exits_on_large_offset: {
    severity: 'warning',
    fix: "make maxchange's last number -1, so that chronyd ignores such offsets and goes on",
    find(config) {
      const directive = last(config, 'maxchange');
      if (!directive || numberAt(directive, 2) < 0) return false;
      return `${directive.place}: chronyd exits on an offset over ${formatDuration(numberAt(directive, 0) * 1e3)}`;
    },
  },
} as const satisfies Record<string, Risk>;

export type RiskCode = keyof typeof RISKS;
export const RISK_CODES = Object.keys(RISKS) as RiskCode[];
export const WARNING_CODES = RISK_CODES.filter((code) => RISKS[code].severity === 'warning');

export interface Finding {
  readonly code: RiskCode;
  readonly severity: Risk['severity'];
  readonly message: string;
  readonly fix: string;
}

export function findConfigRisks(config: ChronyConfig): Finding[] {
  return RISK_CODES.flatMap((code) => {
    const { severity, fix, find }: Risk = RISKS[code];
    const message = find(config);
    return message ? [{ code, severity, message, fix }] : [];
  });
}

/** chronyd keeps the last value that it reads. */
const last = ({ directives }: ChronyConfig, name: string) => directives.findLast((one) => one.name === name);

function numberAt({ name, args, place }: Directive, index: number): number {
  const value = Number(args[index]);
  if (Number.isFinite(value)) return value;
  const found = printable(args[index] ?? '', 40);
  throw new Fault('malformed', `${place}: ${name} needs a number as argument ${index + 1}, and has "${found}"`);
}

function makestep(config: ChronyConfig) {
  const directive = last(config, 'makestep');
  if (!directive) return undefined;
  const when = `an offset over ${formatDuration(numberAt(directive, 0) * 1e3)}`;
  return { place: directive.place, when, limit: numberAt(directive, 1) };
}

function sourcesIn(directive: Directive): number {
  const options = directive.args.map((arg) => arg.toLowerCase());
  if (![...NTP_SOURCE_DIRECTIVES, 'refclock'].includes(directive.name) || options.includes('noselect')) return 0;
  if (directive.name !== 'pool') return 1;
  return options.includes('maxsources') ? numberAt(directive, options.indexOf('maxsources') + 1) : 4;
}

const INTERNAL_NETWORKS = [
  '10.0.0.0/8',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '169.254.0.0/16',
  '100.64.0.0/10',
  '127.0.0.0/8',
  'fc00::/7',
  'fe80::/10',
  '::1/128',
];
const INTERNAL_NAME = /^[^.]+$|\.(internal|local|localdomain|lan|corp|intranet|private|home\.arpa)$/;
const PUBLIC_NAME =
  /(^|\.)(pool\.ntp\.org|ntp\.ubuntu\.com|nist\.gov|ptb\.de|netnod\.se|time\d?\.(google|cloudflare|apple|windows|facebook|aws)\.com)$/;

/** A name such as ntp.example.com could be either, and is not guessed at. */
function kindOf({ args }: Directive): 'internal' | 'public' | null {
  const host = (args[0] ?? '').toLowerCase().replace(/\.$/, '');
  if (!isIP(host)) return PUBLIC_NAME.test(host) ? 'public' : INTERNAL_NAME.test(host) ? 'internal' : null;
  const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const internal = new BlockList();
  for (const [network = '', bits] of INTERNAL_NETWORKS.map((subnet) => subnet.split('/'))) {
    internal.addSubnet(network, Number(bits), familyOf(network));
  }
  return internal.check(host, familyOf(host)) ? 'internal' : 'public';
}
