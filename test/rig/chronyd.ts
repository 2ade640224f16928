import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { serverLine } from './ntp-server.ts';
import { freeUdpPort } from './ports.ts';
import { runProcess } from './process.ts';
import { until } from './until.ts';

/**
 * The servers run in the test's process. When that stalls, an answer is late, and wrong by half the delay. chronyd is
 * told to drop such samples, so that a busy machine does not change what a test measures.
 */
const MAX_DELAY_SECONDS = 0.025;

/** The real chronyd, always with -x, so that it never touches the clock. It knows only the given loopback servers. */
export async function startChronyd(
  rig,
  { servers = [], lines = [], driftFile = true, env = {}, maxDelaySeconds = MAX_DELAY_SECONDS } = {},
) {
  const folder = rig.path('chrony');
  mkdirSync(folder, { mode: 0o700 });
  const [config, socket, drift, pidFile] = ['chrony.conf', 's.sock', 'drift', 'pid'].map((name) => join(folder, name));
  const port = await freeUdpPort();
  const directives = [
    ...['port 0', 'bindcmdaddress 127.0.0.1', `bindcmdaddress ${socket}`, `cmdport ${port}`, `pidfile ${pidFile}`],
    ...[
      'bindacqaddress 127.0.0.1',
      ...servers.map((server) => `${serverLine(server)} maxdelay ${maxDelaySeconds}`),
      ...lines,
    ],
    ...(driftFile ? [`driftfile ${drift}`] : []),
  ];
  writeFileSync(config, `${directives.join('\n')}\n`);

  const chronyd = {
    port,
    socket,
    config,
    process: null,
    flags: ['--chrony-address', `127.0.0.1:${port}`, '--chrony-config', config],
    async chronyc(...args) {
      const { status, stdout } = await runProcess(rig.program('chronyc'), ['-n', '-h', socket, ...args]);
      if (status !== 0) throw new Error(`chronyc failed: ${stdout}`);
      return stdout;
    },
    async start() {
      rmSync(pidFile, { force: true });
      writeFileSync(drift, '0.0 1.0\n');
      const args = ['-x', '-4', '-U', '-u', userInfo().username, '-d', '-f', config];
      chronyd.process = rig.start(rig.program('chronyd'), args, { env: { ...process.env, ...env } });
      await until(() => chronyd.chronyc('tracking'));
    },
    synchronised: () =>
      until(
        () => chronyd.chronyc('tracking'),
        (text) => text.includes('Normal'),
      ),
  };
  await chronyd.start();
  return chronyd;
}
