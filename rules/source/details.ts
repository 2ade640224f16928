// Sentences of a summary that look up more about the alert's host. They are templates, not labels: a label that changed
// with the host's state would end the alert and begin another, and page again.
import type { ReasonCode } from '../../base/health.ts';
import { selecting } from './queries.ts';

/** These end with the hold-down, or refuse nothing. */
const PASSING: ReasonCode[] = ['step_backward', 'step_forward', 'resumed', 'bound_unmeasured'];

/** Selects the alert's own host, once `query` has filled it in. */
const own = selecting('job=%[1]q, instance=%[2]q');
/** In vmalert a missing label is nil, which printf would not quote. */
const eventFor = (expr: string) => (expr.includes('%[3]q') ? ' (or $labels.event "")' : '');
const query = (expr: string) => `printf \`${expr}\` $labels.job $labels.instance${eventFor(expr)} | query`;
const given = (expr: string, text: string, otherwise = '') =>
  `{{ with ${query(expr)} }}${text}${otherwise && `{{ else }}${otherwise}`}{{ end }}`;

/** A page is read long after it is sent, so it gives instants. They are by Prometheus's clock, not the host's. */
const instant = (seconds: string, sign: '+' | '-') => `round(timestamp(${seconds}) ${sign} ${seconds})`;
const INSTANT = '{{ . | first | value | humanizeTimestamp | reReplaceAll " [+]0000" "" }}';

const [safe, up] = [own('clockwarden_safe'), own('up')];
const retryAt = instant(own('clockwarden_retry_after_seconds'), '+');
const reasons = `{{ range $index, $reason := ${query(`${own('clockwarden_reason')} == 1`)} | sortByLabel "reason" }}{{ if $index }}, {{ end }}{{ $reason | label "reason" }}{{ end }}`;
const recovery = given(
  `${retryAt} unless on (instance) ${own('clockwarden_reason', `reason!~"${PASSING.join('|')}"`)} == 1`,
  `, and recovers by itself at ${INSTANT}.`,
  `${given(retryAt, ` at least until ${INSTANT}, and`)} until its clock is known to be right.`,
);

/** Why the host refuses work, and for how long. */
export const refusal = (otherwise = '') => given(`${safe} == 0`, `It refuses work (${reasons})${recovery}`, otherwise);

const made = given(
  instant(own('clockwarden_recent_step_age_seconds', 'event=%[3]q'), '-'),
  ` at ${INSTANT} (cause: {{ . | first | label "cause" }})`,
);
const takesWork = given(`${own('clockwarden_state', 'state="override"')} == 1`, ', by an override', ' again');
/** Ends a sentence on a step with its time and cause, and says what the host is doing now. */
export const STEP_DETAILS = `${made}. ${refusal(given(safe, `It takes work${takesWork}.`, 'Its agent does not answer now.'))}`;

export const CORRECTION_DETAILS = given(
  `${own('clockwarden_reason', 'reason="correction_pending"')} == 1`,
  'which may come as a step',
  'which is not yet complete',
);

export const STAYS_SAFE = given(
  `floor(${own('clockwarden_holdover_remaining_seconds')} / 60) * 60`,
  'It stays safe for {{ . | first | value | humanizeDuration }} more.',
  refusal('It still takes work.'),
);

const lastAnswer = (range: string) => `round(max_over_time((timestamp(${up}) and ${up} == 1)[${range}]))`;
export const SILENT_SINCE = given(
  `${lastAnswer('1h:15s')} or ${lastAnswer('1d:1m')}`,
  `since ${INSTANT}`,
  'for a day, or ever',
);
