import type { RiskCode } from '../../agent/evidence/chrony/config/risks.ts';
import { printable } from '../../base/text/printable.ts';
import type { Finding, Severity } from '../finding.ts';

const WARNING = ['warning'] as const;
const INFO = ['info'] as const;
const EITHER = ['warning', 'info'] as const;

/** Every code and the severities that it can have, in the order of the report. Codes are only ever added. */
export const DOCTOR_CODES = {
  correction_pending: EITHER,
  error_bound_exceeded: WARNING,
  sources_lost: WARNING,
  sources_disagree: WARNING,
  not_synchronised: WARNING,
  chrony_unreachable: WARNING,
  daemon_unreachable: EITHER,
  ptp_not_read: INFO,
  falseticker: EITHER,
  source_unreachable: INFO,

  agent_verdict: EITHER,
  collector_down: EITHER,
  queries_dropped: WARNING,

  no_time_daemon: EITHER,
  competing_daemon: EITHER,
  other_daemon: INFO,
  clock_not_steered: INFO,
  hypervisor_sets_clock: EITHER,
  virtual_machine: INFO,
  journal_unreadable: EITHER,

  config_unreadable: EITHER,
  invalid_line: EITHER,
  steps_any_time: EITHER,
  steps_after_restart: INFO,
  slow_slew: EITHER,
  no_sources: WARNING,
  few_sources: INFO,
  mixed_sources: EITHER,
  mixed_smearing: EITHER,
  local_reference: WARNING,
  no_rtcsync: INFO,
  no_driftfile: INFO,
  cmdport_closed: EITHER,
  exits_on_large_offset: WARNING,
} as const satisfies Record<RiskCode, readonly Severity[]> & Record<string, readonly Severity[]>;

export type DoctorCode = keyof typeof DOCTOR_CODES;

export type DoctorFinding = Finding<DoctorCode>;

/** Every finding is made here, so none can carry a terminal escape from a file, a process or an agent. */
export const finding = <Code extends DoctorCode>(
  code: Code,
  severity: (typeof DOCTOR_CODES)[Code][number],
  message: string,
  fix: string,
): DoctorFinding => ({ code, severity, message: printable(message, 1000), fix: printable(fix, 1000) });

export const warningIf = (condition: boolean): Severity => (condition ? 'warning' : 'info');
