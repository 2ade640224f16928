// Scrapes simulated hosts every 15 s, and writes what it saw and what must fire as a test for promtool.
import parse from 'parse-duration';
import { DEFAULTS, prometheusGroups } from '../../rules/source/files.ts';
import { parseMetrics } from '../rig/agent.ts';
import { targetOf } from './simulated-target.ts';

const RULES = prometheusGroups(DEFAULTS).flatMap(({ rules }) => rules);
const NAMES_IN_RULES = new Set(JSON.stringify(RULES).match(/\w+(?=[{[])|clockwarden_\w+/g));
export const ALERTS = Object.fromEntries(RULES.filter(({ alert }) => alert).map((rule) => [rule.alert, rule]));

export function record(hosts) {
  const targets = hosts.map(targetOf);
  const series = new Map();
  const checks = { promql_expr_test: [], alert_rule_test: [] };
  let scrapes = 0;

  async function scrape(target, index) {
    const { host } = target;
    const metrics = host.engine ? parseMetrics((await target.scrape()) + ((await target.otherMetrics?.()) ?? '')) : {};
    // promtool's time begins at 0.
    if (host.engine)
      metrics.clockwarden_time_seconds = scrapes * 15 + Math.round(host.errorMs) / 1e3 + (target.slowBySeconds ?? 0);
    Object.assign(metrics, { up: Number(!!host.engine), scrape_duration_seconds: target.slowBySeconds ?? 0 });
    for (const [key, value] of Object.entries(metrics)) {
      const [, name, labels] = /^(\w+)\{?([^}]*)/.exec(key);
      if (!NAMES_IN_RULES.has(name) || target.lacks?.test(name)) continue;
      const full = `${name}{job="${target.job ?? 'clockwarden'}",instance="host${index}",${labels}}`;
      if (!series.has(full)) series.set(full, []);
      series.get(full)[scrapes] = value;
    }
  }

  return {
    targets,
    async run(duration) {
      for (let left = parse(duration); left > 0; left -= 15_000) {
        for (const [index, target] of targets.entries()) {
          target.host.run('15s');
          await scrape(target, index);
        }
        scrapes++;
      }
    },
    /** Exactly these fire at the last scrape. Each is a count of hosts, or one host's summary and labels. */
    fires(expected = {}) {
      const eval_time = `${(scrapes - 1) * 15}s`;
      const exp_samples = Object.entries(expected).map(([name, how]) => ({
        labels: `{alertname="${name}"}`,
        value: Array.isArray(how) ? 1 : how,
      }));
      checks.promql_expr_test.push({
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time,
        exp_samples,
      });
      for (const [alertname, [summary, labels = { instance: 'host0' }]] of Object.entries(expected).filter(([, how]) =>
        Array.isArray(how),
      )) {
        const rule = ALERTS[alertname];
        const alert = {
          exp_labels: { job: 'clockwarden', ...rule.labels, ...labels },
          exp_annotations: { ...rule.annotations, summary },
        };
        checks.alert_rule_test.push({ alertname, eval_time, exp_alerts: [alert] });
      }
    },
    /** With `orWaited`, none has been pending either, so none would fire however long this lasted. */
    hasNeverFired({ orWaited = false } = {}) {
      const eval_time = `${(scrapes - 1) * 15}s`;
      const expr = `count by (alertname, instance) (max_over_time(ALERTS{${orWaited ? '' : 'alertstate="firing"'}}[${eval_time}]))`;
      checks.promql_expr_test.push({ expr, eval_time, exp_samples: [] });
    },
    promtoolTest() {
      const values = (samples) =>
        Array.from(
          { length: scrapes },
          (_, index) => samples[index] ?? (samples[index - 1] === undefined ? '_' : 'stale'),
        );
      return {
        interval: '15s',
        input_series: [...series].map(([name, samples]) => ({ series: name, values: values(samples).join(' ') })),
        ...checks,
      };
    },
  };
}
