import { NTPD_RS, toDaemonReport } from '../../../agent/evidence/ntpd-rs/adapter.ts';
import { cutShort, type StatusFormat, toStatus } from './status.ts';
import { judgeStratum } from './tracking.ts';

const SOURCE = /^(\S+)(?: \S+:\d+)?(?: \[NTS\])? \(\d+\)(?:: |$)/m;
const NUMBER = String.raw`(\d{1,12}\.\d{6})`;
const NO_STRATUM = 16;

/** Older versions give a source three lines, and newer ones a line for each figure. */
function readSource(text: string) {
  const figure = (source: string) => Number(new RegExp(source, 'i').exec(text)?.[1]);
  const ms = (source: string) => figure(source) * 1e3;
  return {
    address: SOURCE.exec(text)?.[1] ?? '',
    offset: ms(String.raw`: ([+-]\d{1,12}\.\d{6})`),
    uncertainty: ms(`±${NUMBER}`),
    delay: ms(String.raw`(?:\(|Delay: )±${NUMBER}`),
    remote_uncertainty: ms(`root dispersion: ${NUMBER}`),
    remote_delay: ms(`root delay: ?${NUMBER}`),
    unanswered_polls: figure(String.raw`missing polls: (\d{1,10})`),
    poll_interval: Math.log2(figure(String.raw`poll ?interval: (\d{1,10})s`)),
    // No times are printed.
    last_update: 1,
  };
}

export const NTP_CTL: StatusFormat = {
  first: /^Synchronization status:$/,
  own: /^\S+(?: \[NTS\])? \(\d+\): [+-]\d+\.\d+±/,
  shared: new RegExp(
    String.raw`${SOURCE.source}|^(?:Dispersion|Delay|(?:Desired )?poll ?interval|Stratum|Offset|Uncertainty|Missing polls|Root \w+|NTS cookies): |^(?:Sources|Peers|Servers):$|^\S+:\d+(?:$|: received )|^(?:NTS )?(?:Ignored|Response send errors|NAK|Received|Accepted|Denied|Rate limited) \d|still in startup$`,
    'i',
  ),
  read(text) {
    const command = NTPD_RS.statusCommand;
    const blocks = text.split(new RegExp(`(?=${SOURCE.source.replace('(\\S+)', '\\S+')})`, 'm'));
    const sources = blocks.filter((block) => SOURCE.test(block)).map(readSource);
    const stratum = Number(/^Stratum: (\d+)/m.exec(text)?.[1]);
    const isCut = sources.some((source) => Object.values(source).includes(Number.NaN));
    if (isCut || (sources.length === 0 && stratum !== NO_STRATUM)) return cutShort(command);
    const leap_indicator = stratum === NO_STRATUM ? 'Unknown' : 'NoWarning';
    const system = { leap_indicator, root_variance_base_time: 1, accumulated_steps: 0 };
    const status = toStatus(NTPD_RS, command, toDaemonReport({ system, sources }, false, 1));
    return { ...status, problems: [...status.problems, ...judgeStratum(stratum)] };
  },
};
