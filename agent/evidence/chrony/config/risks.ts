import { formatDuration } from '../../../../base/text/duration.ts';
import type { ConfigRisk } from '../../config-risk.ts';
import type { ChronyConfig } from './find.ts';
import { describeDoubleLeap, describeSmearing } from './smearing.ts';
import { countSources, describeMixture, ENOUGH_SOURCES, isGivenByNetwork } from './sources.ts';
import { last, makestep, numberAt } from './values.ts';

interface RiskRule {
  readonly severity: ConfigRisk['severity'];
  readonly fix: string;
  /** The message, if the config has this risk. */
  find(config: ChronyConfig): string | undefined | false;
  /** Where the risk has been chosen with reason, it is only a note, and this is said in place of the fix. */
  excuse?(config: ChronyConfig, bySocket: boolean): string | false;
}

/** At this rate, 30 s takes 50 minutes. */
const SLOW_SLEW_PPM = 10_000;
const HYPERVISOR_CLOCK = /^\/dev\/ptp_(hyperv|kvm|vmw)/;

const RISKS = {
  steps_any_time: {
    severity: 'warning',
    fix: 'give makestep a limit, such as "makestep 1 3", unless this is a guest that is often paused',
    find(config) {
      const step = makestep(config);
      return step && step.limit < 0 && `${step.place}: chronyd may step the clock at any time, for ${step.when}`;
    },
    excuse: ({ directives }) =>
      directives.some(({ name, args }) => name === 'refclock' && HYPERVISOR_CLOCK.test(args[1] ?? '')) &&
      'keep it, as clouds advise for a guest that gets paused, and guard programs with the agent; ' +
        'with "makestep 1 3" in its place, a pause of 30 s would take 6 minutes to slew away',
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
    excuse: (config) =>
      last(config, 'leapsecmode')?.args[0]?.toLowerCase() === 'slew' &&
      'keep it if it is meant to set the pace of a leap smear',
  },
  few_sources: {
    severity: 'info',
    fix: "list four sources, unless the one source is your cloud's own time service",
    find(config) {
      const count = countSources(config.directives);
      return count < ENOUGH_SOURCES && `${config.file}: it takes 3 sources to outvote a wrong one, and it has ${count}`;
    },
  },
  mixed_sources: {
    severity: 'warning',
    fix: 'use internal or public sources, not both, so that hosts cannot follow different times',
    find: ({ directives }) => describeMixture(directives.filter((one) => !isGivenByNetwork(one))),
  },
  mixed_smearing: {
    severity: 'warning',
    fix: 'use only servers that smear leap seconds alike, and then no leapsectz or leapseclist; or use none that smear',
    find: ({ directives }) =>
      describeDoubleLeap(directives) ?? describeSmearing(directives.filter((one) => !isGivenByNetwork(one))),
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
    excuse: (_, bySocket) => bySocket && 'give the agent the same --chrony-address, and the right to use that socket',
  },
  exits_on_large_offset: {
    severity: 'warning',
    fix: "make maxchange's last number -1, so that chronyd ignores such offsets and goes on",
    find(config) {
      const directive = last(config, 'maxchange');
      // A negative start turns the check off.
      if (!directive || numberAt(directive, 1) < 0 || numberAt(directive, 2) < 0) return false;
      return `${directive.place}: chronyd exits on an offset over ${formatDuration(numberAt(directive, 0) * 1e3)}`;
    },
  },
} as const satisfies Record<string, RiskRule>;

export type RiskCode = keyof typeof RISKS;
export const RISK_CODES = Object.keys(RISKS) as RiskCode[];

/** `bySocket`: chronyd is asked through its Unix socket, so its port is not needed. */
export function findConfigRisks(config: ChronyConfig, bySocket = false): ConfigRisk<RiskCode>[] {
  return RISK_CODES.flatMap((code) => {
    const { severity, fix, find, excuse }: RiskRule = RISKS[code];
    const [message, advice] = [find(config), excuse?.(config, bySocket)];
    return message ? [{ code, severity: advice ? 'info' : severity, message, fix: advice || fix }] : [];
  });
}
