// The real Prometheus and Alertmanager, on the shipped configs with only their addresses changed.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ROOT } from './root.ts';
import { until } from './until.ts';

export const shipped = (name) => readFileSync(join(ROOT, 'rules', name), 'utf8');

export async function serve(rig, handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  rig.defer(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

export async function startListening(rig, program, flags, readyPath = '/-/ready') {
  const handle = rig.start(rig.program(program), ['--web.listen-address=127.0.0.1:0', ...flags]);
  const listening = /Listening on.* address=(\S+)/;
  const [, address] = listening.exec(
    await until(
      () => handle.stderr,
      (log) => listening.test(log),
    ),
  );
  await until(
    () => fetch(`http://${address}${readyPath}`),
    ({ ok }) => ok,
  );
  return { handle, address };
}

export async function startAlertmanager(rig, config = shipped('alertmanager.yml')) {
  const notifications = [];
  const webhook = await serve(rig, async (request, response) => {
    notifications.push({ path: request.url, ...JSON.parse(Buffer.concat(await request.toArray())) });
    response.end();
  });
  const file = rig.file('alertmanager.yml', config.replaceAll('127.0.0.1:5001', webhook));
  const flags = [`--config.file=${file}`, `--storage.path=${rig.path('alertmanager')}`, '--cluster.listen-address='];
  const { address } = await startListening(rig, 'prometheus-alertmanager', flags);
  const url = `http://${address}/api/v2/alerts`;
  return {
    address,
    notifications,
    async send(alerts) {
      const body = JSON.stringify(alerts.map((labels) => ({ labels })));
      const response = await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
      if (!response.ok) throw new Error(await response.text());
    },
    uninhibited: async () => (await (await fetch(`${url}?inhibited=false`)).json()).map(({ labels }) => labels),
  };
}

/** `scrape` overrides parts of the shipped scrape config. */
export async function startPrometheus(rig, scrape, alertmanager = null) {
  const config = parse(shipped('prometheus.yml'));
  Object.assign(config.scrape_configs[0], scrape);
  config.alerting.alertmanagers[0].static_configs[0].targets = alertmanager ? [alertmanager.address] : [];
  rig.file('clockwarden.rules.yml', shipped('clockwarden.rules.yml'));
  const flags = [
    `--config.file=${rig.file('prometheus.yml', JSON.stringify(config))}`,
    `--storage.tsdb.path=${rig.path('tsdb')}`,
  ];
  const { handle, address } = await startListening(rig, 'prometheus', flags);
  async function api(path, parameters = {}) {
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== 'success') throw new Error(`${answer.error} in ${JSON.stringify(parameters)}`);
    return answer.data;
  }
  return { ...handle, address, api, query: async (query) => (await api('query', { query })).result };
}
