import type { Directive } from '../../../agent/evidence/chrony/config/directives.ts';
import { findConfigRisks } from '../../../agent/evidence/chrony/config/risks.ts';
import { countSources } from '../../../agent/evidence/chrony/config/sources.ts';
import { Fault } from '../../../base/fault.ts';
import { TEMPLATE_MARK } from '../../config-template.ts';
import type { Finding } from '../../finding.ts';
import { finding } from '../codes.ts';
import { placeOf } from '../log-fact.ts';
import { judgeSourceStats, judgeSources } from '../statuses/sources.ts';
import { judgeTracking, type Problems } from '../statuses/tracking.ts';
import type { PastedReport } from './assembler.ts';

const INCLUDES = ['include', 'confdir', 'sourcedir'];
const OF_NTPD = ['restrict', 'tinker', 'fudge', 'tos'];
/** A lone "manual" or "user root" is more likely a piece of something else. */
const ONLY_IN_CHRONY_CONFIG =
  /^(?:server|pool|peer|refclock|makestep|maxchange|maxslewrate|cmdport|initstepslew|rtcsync|driftfile|sourcedir|confdir)$/;
/** These say that something is missing, which a part of a config cannot show. */
const OF_ABSENCE = ['few_sources', 'no_rtcsync'];

const isChronyConfig = (directives: readonly Directive[]): boolean =>
  directives.some(({ name, args }) => ONLY_IN_CHRONY_CONFIG.test(name) || (name === 'local' && args.length > 0)) &&
  !directives.some(({ name }) => OF_NTPD.includes(name));

const isBlank = ({ args }: Directive): boolean => TEMPLATE_MARK.test(args.join(' '));
const isSource = ({ name }: Directive): boolean => /^(?:server|pool|peer|refclock)$/.test(name);

/** Any other is a part or a template, and cannot be called fine. */
export const namesItsSources = (directives: readonly Directive[]): boolean =>
  isChronyConfig(directives) && directives.some(isSource) && !directives.some(isBlank);

function judgeConfig(file: string, host: string | null, written: readonly Directive[]): Finding[] {
  if (!isChronyConfig(written)) return [];
  const findings: Finding[] = [];
  const directives = written
    .filter((one) => !isBlank(one))
    .map((directive) => {
      const comment = directive.args.findIndex((arg) => /^[#!;%]/.test(arg));
      if (comment < 0) return directive;
      if (findings.length === 0) {
        const message = `${directive.place}: chronyd takes a comment after a directive for arguments, and may refuse to start`;
        findings.push(finding('config_invalid', host, message));
      }
      return { ...directive, args: directive.args.slice(0, comment) };
    });
  const include = directives.find(({ name }) => INCLUDES.includes(name));
  const blank = written.find(isBlank);
  const unseen = blank
    ? `${blank.place}: this is a template, so its sources and settings are not known`
    : include && `${include.place}: the files that this names were not read`;
  if (unseen) findings.push(finding('config_incomplete', host, unseen));
  const isPart = unseen || directives.length < 3;
  try {
    if (!isPart && countSources(directives) === 0 && !directives.some(({ name }) => /^(?:local|manual)$/.test(name))) {
      findings.push(
        finding('config_no_source', host, `${file}: the config names no source, so this clock is never set`),
      );
    }
    const risks = findConfigRisks({ file, directives, restarted: false });
    const certain = risks.filter(({ code }) => !(isPart && OF_ABSENCE.includes(code)));
    return [
      ...findings,
      ...certain.map(({ code, severity, message, fix }) => ({
        code,
        severity,
        message: host ? `${host}: ${message}` : message,
        fix,
      })),
    ];
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return [...findings, finding('config_invalid', host, error.message)];
  }
}

function problemsOf(report: Exclude<PastedReport, { type: 'config' }>): Problems {
  if (report.type === 'tracking') return judgeTracking(report.tracking);
  if (report.type === 'status') return report.status.problems;
  if (report.type === 'sources') return judgeSources(report.rows);
  if (report.type === 'sourcestats') return judgeSourceStats(report.rows);
  const isSilent = /^(?:506|Could not)/.test(report.text);
  return [[isSilent ? 'chrony_unreachable' : 'chronyc_failed', `chronyc failed with "${report.text.slice(0, 100)}"`]];
}

export function judgeReport(report: PastedReport): Finding[] {
  if (report.type === 'config') return judgeConfig(report.input, report.host, report.rows);
  return problemsOf(report).map(([code, message]) => finding(code, report.host, `${message} (${placeOf(report)})`));
}
