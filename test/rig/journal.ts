import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProcess } from './process.ts';

export const FROM_CHRONYD = {
  SYSLOG_IDENTIFIER: 'chronyd',
  _SYSTEMD_UNIT: 'chrony.service',
  _COMM: 'chronyd',
  _UID: '102',
};

function exportField([name, value]) {
  if (!Buffer.isBuffer(value)) return Buffer.from(`${name}=${value}\n`);
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(value.length));
  return Buffer.concat([Buffer.from(`${name}\n`), length, value, Buffer.from('\n')]);
}

/** A real journal file of the test's own. Entries are from chronyd, in this boot and now, unless they say otherwise. */
export async function createJournal(rig) {
  const folder = rig.path('journal');
  mkdirSync(folder);
  const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'ascii').trim().replaceAll('-', '');
  async function write(...entries) {
    const fields = entries.flat().flatMap((entry) => {
      const whole = {
        __REALTIME_TIMESTAMP: Date.now() * 1000,
        __MONOTONIC_TIMESTAMP: process.hrtime.bigint() / 1000n,
        _BOOT_ID: bootId,
        ...FROM_CHRONYD,
        ...(typeof entry === 'string' ? { MESSAGE: entry } : entry),
      };
      return [...Object.entries(whole).map(exportField), Buffer.from('\n')];
    });
    const args = ['-o', join(folder, 'test.journal'), '-'];
    const { status, stderr } = await runProcess(rig.program('systemd-journal-remote'), args, {
      input: Buffer.concat(fields),
    });
    if (status !== 0) throw new Error(stderr);
  }
  await write({ MESSAGE: 'Linux version 6.1', SYSLOG_IDENTIFIER: 'kernel', _TRANSPORT: 'kernel' });
  return { folder, write, flags: ['--journal', 'on', '--journal-dir', folder] };
}
