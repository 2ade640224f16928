// How `run` finds its store, and what it says of one that is wrong or at risk.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { fileGate } from '../../../clients/node/jobs/file-gate.ts';
import { fileDocument } from '../../../clients/node/jobs/file-store.ts';
import { freeTcpPort } from '../../rig/ports.ts';
import { startLink, startRedis } from '../../rig/redis.ts';
import { changeUrl, PASSWORD, SQL_SERVERS } from '../../rig/sql.ts';
import { sqlDatabase } from '../../rig/stores.ts';
import { selfSigned } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { oneLine, setUp } from './set-up.ts';

const RAN = { status: 0, stdout: '\n', stderr: '' };

describe.concurrent.for(['PostgreSQL', 'MariaDB', 'MySQL'])('run on %s', (kind) => {
  test('takes the URL from a file or the environment, never hangs, and shows no password', async ({ rig }) => {
    const [{ url, server }, { run }] = [await sqlDatabase(rig, kind), await setUp(rig)];
    expect(await run(['--store-file', rig.file('url', `${url}\n`), '--', 'echo'])).toEqual(RAN);
    expect((await run(['--', 'echo'], { env: { CLOCKWARDEN_STORE: url } })).stderr).toContain('already claimed');
    const silent = await startLink(rig, server);
    silent.cut();
    const failures = [
      [changeUrl(url, { password: `${PASSWORD}x` }), 2, /authentication failed|Access denied/],
      [changeUrl(url, { pathname: 'none' }), 2, /does not exist|Unknown database/],
      [changeUrl(url, { search: 'sslmode=verify-full' }), 2, /not support (SSL|secure)|certificate/],
      [url.replace(PASSWORD, `1/${PASSWORD}`), 2, /cannot be read/],
      [url.replace(PASSWORD, `${PASSWORD}%`), 2, /cannot be read/],
      [changeUrl(url, { port: await freeTcpPort() }), 75, /the database is unavailable: .*ECONNREFUSED/],
      [changeUrl(url, { port: silent.port }), 75, /the database is unavailable: no answer came/],
    ];
    for (const [wrong, status, message] of failures) {
      const result = await run(['--store', wrong, '--max-defer', '0s', '--', 'echo']);
      expect(result).toEqual({ status, stdout: '', stderr: oneLine(new RegExp(`(${message.source})`)) });
      expect(result.stderr).not.toContain(PASSWORD);
    }
  });

  test('speaks TLS, and checks the certificate', async ({ rig }) => {
    const [tls, stranger] = [selfSigned(rig), selfSigned(rig)];
    const [url, { run }] = [await (await SQL_SERVERS[kind](rig, { tls })).newDatabase(), await setUp(rig)];
    const withTls = (search, job) => run(['--store', changeUrl(url, { search }), '--job', job, '--', 'echo']);
    expect(await withTls('sslmode=require', 'a')).toEqual(RAN);
    expect(await withTls(`sslmode=verify-ca&sslrootcert=${tls.cert}`, 'b')).toEqual(RAN);
    expect(await withTls(`sslmode=verify-full&sslrootcert=${tls.cert}`, 'c')).toEqual(RAN);
    expect(await withTls(`sslmode=verify-ca&sslrootcert=${stranger.cert}`, 'd')).toEqual({
      status: 2,
      stdout: '',
      stderr: oneLine(/certificate/),
    });
  });
});

describe.concurrent('run', () => {
  test.for([
    [{ CLOCKWARDEN_REDIS: '' }, /CLOCKWARDEN_REDIS is empty/],
    [{ CLOCKWARDEN_STORE: '' }, /CLOCKWARDEN_STORE is empty/],
    [{ CLOCKWARDEN_STORE: 'postgres://127.0.0.1:1/a', CLOCKWARDEN_REDIS: 'redis://127.0.0.1:1' }, /differ/],
    [{ CLOCKWARDEN_STORE: 'mysql://127.0.0.1:1/a?ssl-capath=/a' }, /ssl-capath is not supported/],
  ])('refuses %j, unless a flag names the store', async ([env, message], { rig }) => {
    const { run } = await setUp(rig);
    expect(await run(['--', 'echo'], { env })).toEqual({ status: 2, stdout: '', stderr: oneLine(message) });
    expect(await run(['--state-dir', rig.stateDir, '--', 'echo'], { env })).toEqual(RAN);
  });

  test('warns once of a Redis that can forget, and keeps it in a metric until it is mended', async ({ rig }) => {
    const { url, admin } = await startRedis(rig, { lines: ['maxmemory 100mb', 'maxmemory-policy allkeys-lru'] });
    const { runAt, metrics } = await setUp(rig, ['--store', url, '--textfile-dir', rig.folder]);
    const runOn = async (day) =>
      (await runAt(`2026-03-${day}T00:00:01Z`, ['--schedule', 'daily', '--', 'true'])).stderr;
    const evicts = () => metrics()['clockwarden_store_risk{job_name="settle",risk="evicts"}'];
    expect(await runOn(10)).toMatch(/^.*set maxmemory-policy noeviction\n.*set appendonly yes.*\n$/);
    expect([await runOn(11), evicts()]).toEqual(['', 1]);
    await admin.config('SET', 'maxmemory-policy', 'noeviction');
    expect([await runOn(12), evicts()]).toEqual(['', 0]);
  });

  test('prints nothing of its own under an ACL without @dangerous, nor do "jobs" and "locks"', async ({ rig }) => {
    const { url } = await startRedis(rig, { lines: ['user default on nopass ~* &* +@all -@dangerous'] });
    const { run, start } = await setUp(rig, ['--redis', url, '--gate', 'heavy']);
    const holder = start(['--job', 'first', '--shell', 'echo; read -r _']);
    await until(() => holder.stdout);
    expect((await run(['--max-defer', '1s', '--', 'echo'])).stderr).toMatch(/^(clockwarden: .*\n)+$/);
    for (const command of ['jobs', 'locks'])
      expect(await rig.cli([command, '--redis', url])).toEqual({
        status: 0,
        stdout: expect.stringMatching(/first|heavy/),
        stderr: '',
      });
    expect(holder.stderr).toBe('');
  });

  test.for(['stalls', 'fails'])(
    'a local gate can be had again after the disk %s in mid-write',
    async (fault, { rig }) => {
      const document = fileDocument(rig.stateDir);
      const propose = async (...args) => {
        await document.propose(...args);
        return fault === 'stalls' ? sleep(1500, false) : Promise.reject(new Error('EIO'));
      };
      await expect(fileGate({ ...document, propose }, 'heavy', 1000)(0)).rejects.toThrow(/the gate heavy/);
      await until(async () => (await document.read()).revision);
      const lease = await until(
        () => fileGate(document, 'heavy')(0),
        (result) => 'token' in result,
      );
      expect([lease.token, await lease.release()]).toEqual([2, undefined]);
    },
  );
});
