import { expect } from 'vitest';
import { findTimeDaemons } from '../../../agent/evidence/host/daemons.ts';
import { diagnose } from '../../../tools/doctor/diagnose.ts';
import { readGuest } from '../../../tools/doctor/hypervisor.ts';
import { describeDiagnosis } from '../../../tools/doctor/report.ts';
import { test } from '../../rig/test.ts';
import { configIn, diagnoseHost, hostWith, labels, SILENT, SOUND, said } from './hosts.ts';

/** A /proc of the test's own. */
function runOn(rig, commandLines) {
  for (const [pid, line] of commandLines.entries()) {
    rig.file(`proc/${pid}/comm`, `${line.split(' ')[0].slice(0, 15)}\n`);
    rig.file(`proc/${pid}/cmdline`, `${line.replaceAll(' ', '\0')}\0`);
  }
}

test.for([
  [['chronyd -F 1', 'chronyd -F 1'], []],
  [['chronyd', 'chronyd -x -f /other.conf', 'chronyd -Q'], []],
  [['chronyd', 'systemd-timesyncd'], ['competing_daemon!']],
  [['chronyd', 'ntpd -g'], ['competing_daemon!']],
  [['chronyd -f /a.conf', 'chronyd -f /b.conf'], ['competing_daemon!']],
  [['chronyd -dx', 'systemd-timesyncd'], ['other_daemon']],
  [['chronyd -x'], ['clock_not_steered']],
  [[], []],
  [['chronyd', 'phc2sys -a -r'], ['competing_daemon!']],
  [['chronyd', 'phc2sys -s eth0 -w'], ['competing_daemon!']],
  [['chronyd', 'phc2sys -a -rr -f /etc/ptp4l.conf'], ['competing_daemon']],
  [['chronyd', 'phc2sys -a'], []],
  [['chronyd', 'ptp4l -S -i eth0'], []],
  [['chronyd', 'phc2sys -a -r -E ntpshm -M 0'], []],
  [['chronyd', 'phc2sys -s CLOCK_REALTIME -c eth0'], []],
])('the processes %j, with chronyd answering, give %j', async ([commandLines, expected], { rig }) => {
  runOn(rig, commandLines);
  expect(labels(await diagnoseHost(rig, { daemons: await findTimeDaemons(rig.folder) }))).toEqual(expected);
});

const agent = (state, more = {}, problems = []) => ({
  health: { safe: ['ok', 'holdover'].includes(state), state, reasons: [], evidence: 'kernel', ...more },
  problems,
});
const down = (collector) => agent('ok', {}, [{ collector, message: 'broken' }]);

test.for([
  [{ daemons: [] }, '', ['no_time_daemon!'], /apt install chrony/],
  [{ daemons: [], agent: agent('ok') }, '', ['no_time_daemon'], /the agent sees the clock kept right/],
  [{}, '', ['chrony_unreachable!'], /stopped or frozen/],
  [{}, 'cmdport 0', ['chrony_unreachable!', 'cmdport_closed!'], /conf:4 closes its port/],
  [{}, 'cmdport 400', ['chrony_unreachable!'], /use --chrony-address 127.0.0.1:400/],
])('when chronyd does not answer (%#)', async ([changes, line, expected, message], { rig }) => {
  const diagnosis = await diagnoseHost(rig, { chrony: SILENT, ...changes }, SOUND + line);
  expect(labels(diagnosis)).toEqual(expected);
  expect(said(diagnosis)).toMatch(message);
});

test.for([[['ptp4l']], [['ptp4l', 'phc2sys -a -r']]])(
  '%j that cannot be asked is a warning',
  async ([lines], { rig }) => {
    runOn(rig, lines);
    const silent = { ptp4l: 'this user may not use /run/ptp4l' };
    const diagnosis = await diagnoseHost(rig, { chrony: SILENT, daemons: await findTimeDaemons(rig.folder), silent });
    expect(labels(diagnosis)).toEqual(['daemon_unreachable!']);
    expect(said(diagnosis)).toContain('ptp4l runs, but this user may not use /run/ptp4l');
  },
);

test('a reference clock with a bad grandmaster behind it gives no bound', async ({ rig }) => {
  const diagnosis = await diagnoseHost(rig, {
    fed: { status: 'unsynchronised', caveat: { message: 'PTP0', fix: 'mend it' } },
  });
  expect([labels(diagnosis), diagnosis.tracking.errorBoundMs]).toEqual([['not_synchronised!'], null]);
});

test.for([
  ['ntpd', /"maxpoll 8"/],
  ['ntpd-rs', /"poll-interval-limits/],
  ['systemd-timesyncd', /34 minutes.*"PollIntervalMaxSec=256"/],
  ['ptp4l', /^$/],
])('a guest that %s keeps gets the advice for that daemon', async ([name, advice], { rig }) => {
  const guest = { hypervisor: 'KVM', tools: [], platform: null };
  const { findings } = await diagnoseHost(rig, { chrony: SILENT, daemons: [{ name, args: [] }], guest });
  expect(said({ findings: findings.filter(({ code }) => code === 'virtual_machine') })).toMatch(advice);
});

test('a clock that nothing has measured is not called fine', async ({ rig }) => {
  const daemons = [{ name: 'systemd-timesyncd', args: [] }];
  const host = hostWith(await configIn(rig, SOUND), { chrony: SILENT, daemons });
  const report = (readings) => describeDiagnosis(diagnose(readings), readings);
  expect(report(host)).toMatch(/^UNMEASURED no warnings/);
  expect(report({ ...host, agent: agent('ok') })).toMatch(/^FINE/);
});

test.for([
  [agent('ok'), [], /^$/],
  [agent('holdover', { holdoverRemainingMs: 7200e3 }), ['agent_verdict!'], /refuse programs in 2.0 h/],
  [agent('settling', { reasons: [{ message: 'back\x1b[2J 30 s' }] }), ['agent_verdict!'], /not safe .* back \[2J 30 s/],
  [agent('override', { safe: true }), ['agent_verdict'], /override off/],
  [
    agent('ok', { errorBoundMs: null, reasons: [{ code: 'daemon_unreachable', message: 'ptp4l runs, but' }] }),
    ['daemon_unreachable!'],
    /the agent says: ptp4l runs, but/,
  ],
  [down('journal'), ['journal_unreadable!'], /broken/],
  [down('ptp'), ['ptp_not_read'], /broken/],
  [down('store'), ['collector_down!'], /store has a fault/],
  [down('kernel'), ['collector_down'], /kernel has a fault/],
  [down('chrony_config'), [], /^$/],
])("the agent's word (%#)", async ([agent, expected, message], { rig }) => {
  const diagnosis = await diagnoseHost(rig, { agent });
  expect(labels(diagnosis)).toEqual(expected);
  expect(said(diagnosis)).toMatch(message);
});

test.for([
  [[], {}, ['virtual_machine'], /virtual machine \(KVM\)/],
  [['qemu-ga -b guest-exec'], {}, ['hypervisor_sets_clock'], /qemu-ga/],
  [['qemu-ga --block-rpcs=guest-exec,guest-set-time'], {}, ['virtual_machine'], /pause/],
  [['VBoxService', 'VBoxService'], {}, ['hypervisor_sets_clock!'], /--disable-timesync/],
  [['VBoxService --disable-timesync'], {}, ['virtual_machine'], /pause/],
  [[], { 'sys/bus/vmbus/drivers/hv_utils/uevent': '' }, ['hypervisor_sets_clock'], /Hyper-V/],
  [[], { 'proc/sys/kernel/osrelease': '5.15.1-microsoft-standard-WSL2' }, ['hypervisor_sets_clock'], /WSL/],
  [[], { 'sys/hypervisor/type': 'xen\n' }, ['hypervisor_sets_clock'], /Xen/],
  [[], { 'sys/hypervisor/type': 'xen\n', 'proc/xen/capabilities': 'control_d\n' }, ['virtual_machine'], /pause/],
])('a guest with %j and %j', async ([commandLines, files, expected, message], { rig }) => {
  runOn(rig, commandLines);
  for (const [name, text] of Object.entries(files)) rig.file(name, text);
  const diagnosis = await diagnoseHost(rig, { guest: { ...(await readGuest(rig.folder)), hypervisor: 'KVM' } });
  expect(labels(diagnosis)).toEqual(expected);
  expect(said(diagnosis)).toMatch(message);
});

test.for([
  ['Enabled', 'hypervisor_sets_clock!', /timesync disable/],
  ['Disabled', 'hypervisor_sets_clock', /Fix: keep the hypervisor/],
  ['must be run inside a virtual machine', 'hypervisor_sets_clock', /Fix: check that/],
])('VMware Tools whose synchronisation is "%s"', async ([answer, label, message], { rig }) => {
  runOn(rig, ['vmtoolsd']);
  rig.file('bin/vmware-toolbox-cmd', `#!/bin/sh\n[ "$*" = 'timesync status' ] && echo ${answer}\n`, { mode: 0o755 });
  const { PATH } = process.env;
  process.env.PATH = `${rig.folder}/bin`;
  rig.defer(() => Object.assign(process.env, { PATH }));
  const diagnosis = await diagnoseHost(rig, { guest: await readGuest(rig.folder) });
  expect(labels(diagnosis)).toEqual([label]);
  expect(said(diagnosis)).toMatch(message);
});

test('a plain guest that polls often gets no advice', async ({ rig }) => {
  const guest = { hypervisor: 'KVM', tools: [], platform: null };
  expect(labels(await diagnoseHost(rig, { guest }, SOUND.replace('iburst', 'maxpoll 8')))).toEqual([]);
});

test("the user's own entries are not taken for the system's journal", async ({ rig }) => {
  const complaints = ['Hint: You are currently not seeing messages from other users and the system.'];
  const diagnosis = await diagnoseHost(rig, { journal: { firstLine: '{}', complaints, ending: {} } });
  expect(labels(diagnosis)).toEqual(['journal_unreadable']);
  expect(said(diagnosis)).toContain('group systemd-journal');
});
