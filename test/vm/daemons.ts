// Each time daemon in control of the guest's clock, under its own unit. Most have short polls.
import { writeFileSync } from 'node:fs';
import { agentClient } from '../rig/agent.ts';
import { until } from '../rig/until.ts';
import { quiet, resetDiscipline, sh } from './guest.ts';

const lines = (servers, line) => servers.map(({ host }) => line(host)).join('\n');

export const DAEMONS = {
  chrony: {
    unit: 'chrony',
    pollSeconds: 4,
    file: '/etc/chrony/chrony.conf',
    config: (servers) => `${lines(servers, (host) => `server ${host} minpoll 2 maxpoll 2 iburst`)}
driftfile /var/lib/chrony/chrony.drift\nmakestep 1 -1\nrtcsync`,
  },
  // As Debian ships it. Its polls begin at 64 s, and it slews every correction after its third update.
  'chrony-default': {
    unit: 'chrony',
    id: 'chrony',
    pollSeconds: 64,
    correctsInSeconds: 540,
    slews: true,
    file: '/etc/chrony/chrony.conf',
    config: (servers) => `${lines(servers, (host) => `server ${host} iburst`)}
driftfile /var/lib/chrony/chrony.drift\nmaxupdateskew 100.0\nmakestep 1 3\nrtcsync`,
  },
  timesyncd: {
    unit: 'systemd-timesyncd',
    // Its shortest.
    pollSeconds: 16,
    file: '/etc/systemd/timesyncd.conf',
    config: ([{ host }]) => `[Time]\nNTP=${host}\nFallbackNTP=\nPollIntervalMinSec=16\nPollIntervalMaxSec=16`,
  },
  ntpsec: {
    unit: 'ntpsec',
    id: 'ntpd',
    pollSeconds: 8,
    // It waits 300 s before it steps.
    correctsInSeconds: 420,
    file: '/etc/ntpsec/ntp.conf',
    config: (servers) => `${lines(servers, (host) => `server ${host} minpoll 3 maxpoll 3 iburst`)}
driftfile /var/lib/ntpsec/ntp.drift\ninterface ignore wildcard\ninterface listen 198.51.100.1\nrestrict default kod nomodify nopeer noquery limited\nrestrict 127.0.0.1\nrestrict ::1`,
  },
  'ntpd-rs': {
    unit: 'ntpd-rs',
    pollSeconds: 4,
    file: '/etc/ntpd-rs/ntp.toml',
    config: (servers) => `[observability]\nobservation-path = "/run/ntpd-rs/observe"
[source-defaults]\ninitial-poll-interval = 2\npoll-interval-limits = { min = 2, max = 2 }
${lines(servers, (host) => `[[source]]\nmode = "server"\naddress = "${host}"`)}`,
  },
  // With software stamps. By default it would slew every correction after its first, at 10%.
  ptp4l: {
    unit: 'ptp4l',
    pollSeconds: 1,
    file: '/etc/linuxptp/ptp4l.conf',
    config: () => '[global]\ntime_stamping software\nstep_threshold 1\ntx_timestamp_timeout 100\n[veth0]',
  },
};

/** The servers' addresses are routed to loopback, but are on no interface: ntpd would take those for its own. */
export async function installDaemons() {
  await sh(`systemctl stop chrony
    rm /etc/systemd/system/systemd-timesyncd.service
    tar -C /payload/daemons --exclude ./usr/lib/clockwarden -c . | tar -C / -x --keep-directory-symlink
    ln -s /payload/daemons/usr/lib/clockwarden /usr/lib/
    cp -r /payload/ptp/usr/sbin /usr; mkdir /etc/linuxptp /etc/systemd/system/clockwarden.service.d
    printf '[Service]\\nExecStart=/usr/sbin/ptp4l -f /etc/linuxptp/ptp4l.conf\\n' >/etc/systemd/system/ptp4l.service
    ptp4l -v | grep -q ^4 || cp /usr/share/clockwarden/systemd/drop-ins/ptp-socket.conf /etc/systemd/system/clockwarden.service.d
    useradd -r ntpsec; systemd-sysusers 2>&1
    mkdir -p /etc/ntpd-rs /var/lib/ntpsec /var/log/ntpsec; chown ntpsec /var/l{ib,og}/ntpsec
    echo 0.0 >/var/lib/ntpsec/ntp.drift; echo 0.0 1.0 >/var/lib/chrony/chrony.drift
    echo 'ntp 123/udp' >>/etc/services
    printf '[Service]\\nExecStart=/usr/bin/ntp-daemon\\nRuntimeDirectory=ntpd-rs\\n' >/etc/systemd/system/ntpd-rs.service
    mkdir /etc/systemd/system/systemd-timesyncd.service.d
    printf '[Service]\\nRestart=no\\n' >/etc/systemd/system/systemd-timesyncd.service.d/stay-dead.conf
    ip address add 198.51.100.1/32 dev lo; ip route add local 192.0.2.0/24 dev lo src 198.51.100.1
    systemctl daemon-reload; systemctl reload dbus`);
}

export async function startDaemon({ unit, file, config }, servers) {
  writeFileSync(file, `${config(servers)}\n`);
  await sh(`systemctl restart ${unit}`);
}

export const service = agentClient('http://127.0.0.1:9723');
export const SLOW = { timeoutMs: 200_000, everyMs: 500 };

/** A right clock, no daemon, and no agent or state of it. */
export async function resetHost(truth) {
  const units = Object.values(DAEMONS).map(({ unit }) => unit);
  await sh(`systemctl stop clockwarden ${units.join(' ')}; systemctl reset-failed; rm -f /var/lib/clockwarden/*
    echo 0.0 >/var/lib/ntpsec/ntp.drift; echo 0.0 1.0 >/var/lib/chrony/chrony.drift; rm -f /var/lib/systemd/timesync/clock
    journalctl -q --rotate --vacuum-files=1`);
  resetDiscipline();
  truth.setClock();
  truth.silence(false);
  await sh('hwclock --systohc --utc --noadjfile');
}

/** The agent in its unit, beside a daemon that has had eight samples of each server, or fewer if it polls seldom. */
export async function healthyHost(truth, name) {
  await resetHost(truth);
  await sh('systemctl start clockwarden');
  await quiet(service);
  const answered = truth.servers.map((server) => server.answered);
  await startDaemon(DAEMONS[name], truth.servers);
  const samples = { timesyncd: -1, ptp4l: -1, 'chrony-default': 5 }[name] ?? 8;
  await until(() => truth.servers.every((one, index) => one.answered > answered[index] + samples), undefined, SLOW);
  await until(service.health, ({ state, evidence }) => state === 'ok' && evidence === (DAEMONS[name].id ?? name), SLOW);
  // It is `ok` within two samples, and those do not yet tell the rate.
  const { syncs } = truth.grandmaster;
  await until(() => name !== 'ptp4l' || truth.grandmaster.syncs > syncs + 8, undefined, SLOW);
}
