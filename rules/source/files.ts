import { stringify } from 'yaml';
import { INHIBIT_RULES, OUR_LABEL, ROUTES, WHOLE_CONFIG } from './alertmanager.ts';
import { ruleGroups } from './alerts.ts';
import type { Group } from './group.ts';
import { selecting } from './queries.ts';
import { marking, THRESHOLDS, type Thresholds } from './thresholds.ts';

export interface RuleOptions {
  readonly selector: string;
  readonly runbookUrl: string;
  readonly thresholds: Thresholds;
}

export const DEFAULTS: RuleOptions = {
  selector: 'job="clockwarden"',
  runbookUrl: 'file:///usr/share/doc/clockwarden/docs/runbooks.md',
  thresholds: THRESHOLDS,
};

export function prometheusGroups({ selector, runbookUrl, thresholds }: RuleOptions) {
  const groups = ruleGroups(selecting(selector), marking(thresholds));
  return Object.entries<Group>(groups).map(([name, { interval, records, alerts }]) => ({
    name: `clockwarden-${name}`,
    interval,
    rules: [
      ...Object.entries(records).map(([record, expr]) => ({ record, expr })),
      ...Object.entries(alerts).map(([alert, { severity, summary, ...when }]) => ({
        alert,
        ...when,
        labels: { severity, ...OUR_LABEL },
        annotations: { summary, runbook_url: `${runbookUrl}#${alert.toLowerCase()}` },
      })),
    ],
  }));
}

/** The text of each file in rules/, by its name. */
export function ruleFiles(options: RuleOptions): Record<string, string> {
  const groups = prometheusGroups(options);
  const job = /\bjob\s*=\s*"([^"]+)"/.exec(options.selector)?.[1] ?? 'clockwarden';
  const file = (purpose: string, content: unknown) =>
    `# ${purpose}\n# Written from rules/source/ by: npm run rules\n${stringify(content, { lineWidth: 0, aliasDuplicateObjects: false })}`;
  return {
    'clockwarden.rules.yml': file("Recording and alerting rules, for Prometheus's rule_files.", { groups }),
    'prometheus-rule.yml': file('The same rules, for the Prometheus Operator.', {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'PrometheusRule',
      metadata: { name: 'clockwarden', labels: { 'app.kubernetes.io/name': 'clockwarden' } },
      spec: { groups },
    }),
    'prometheus.yml': file(
      'A whole Prometheus config. A remote agent is at HOST:9724, with the remote-scraper drop-in.',
      {
        rule_files: ['clockwarden.rules.yml'],
        alerting: { alertmanagers: [{ static_configs: [{ targets: ['127.0.0.1:9093'] }] }] },
        scrape_configs: [
          {
            job_name: job,
            scrape_interval: '15s',
            scrape_timeout: '5s',
            static_configs: [{ targets: ['127.0.0.1:9723'] }],
          },
        ],
      },
    ),
    'alertmanager.yml': file(
      'A whole Alertmanager config. Put your own receivers in place of the two webhooks.',
      WHOLE_CONFIG,
    ),
    'alertmanager/routes.yml': file('Paste this first under route.routes, and name your own receivers in it.', ROUTES),
    'alertmanager/inhibit-rules.yml': file('Paste these under inhibit_rules.', INHIBIT_RULES),
  };
}
