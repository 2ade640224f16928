// A URL means to the commands what it means to psql.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect } from 'vitest';
import { postgresPool } from '../../../tools/store/postgres-pool.ts';
import { freeTcpPort } from '../../rig/ports.ts';
import { runProcess } from '../../rig/process.ts';
import { startLink } from '../../rig/redis.ts';
import { PASSWORD, startPostgres } from '../../rig/sql.ts';
import { selfSigned } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { filled, filledEnv, issueCertificate, outcomeOf, sharedServers } from './set-up.ts';

const RULES = `local all all scram-sha-256
hostnossl all tls_only all reject
hostssl all plain_only all reject
host all clear all password
host all trusted all trust
hostssl all test all cert
host all all all scram-sha-256`;
const SESSION = `SELECT concat_ws(' ', current_user, CASE WHEN pg_is_in_recovery() THEN 'standby'
  WHEN inet_client_addr() IS NULL THEN 'socket' WHEN ssl THEN 'tls' ELSE 'plain' END,
  nullif(current_setting('search_path'), '"$user", public')) AS text FROM pg_stat_ssl WHERE pid = pg_backend_pid()`;

const servers = sharedServers(['postgres', 'psql', 'openssl'], async (rig) => {
  const [{ tls, ...authority }, client, locked] = [issueCertificate(rig), selfSigned(rig), rig.path('locked')];
  const [primary, standby] = await Promise.all([
    startPostgres(rig, { tls: { ...tls, clients: client.cert }, files: { 'pg_hba.conf': RULES } }),
    startPostgres(rig, { files: { 'standby.signal': '' } }),
  ]);
  for (const user of ['tls_only', 'plain_only', 'clear', 'trusted', 'test'])
    await primary.admin.query(`CREATE USER ${user} PASSWORD '${PASSWORD}'`);
  await primary.admin.query(`CREATE USER odd PASSWORD '${PASSWORD}?#:+'`);
  await primary.admin.query(`CREATE USER busy PASSWORD '${PASSWORD}' CONNECTION LIMIT 0 IN ROLE tls_only`);
  execFileSync(rig.program('openssl'), [
    'pkey',
    '-in',
    client.key,
    '-aes256',
    '-passout',
    `pass:${PASSWORD}`,
    '-out',
    locked,
  ]);
  const inHome = (name, text) => rig.file(`home/${name}`, text, { mode: 0o600 });
  inHome('.pgpass', `*:1:*:odd:wrong\n127.0.0.1:${primary.port}:*:odd:${PASSWORD}?#\\:+\n`);
  inHome(
    '.pg_service.conf',
    `[other]\nport=1\n[jobs]\n# A note\nhost=127.0.0.1\nport=${primary.port}\nsslmode=disable\n`,
  );
  inHome('.postgresql/root.crt', readFileSync(authority.ca));
  inHome('.postgresql/postgresql.crt', readFileSync(client.cert));
  inHome('.postgresql/postgresql.key', readFileSync(client.key));
  return {
    ...{ pw: PASSWORD, admin: `admin:${PASSWORD}`, port: primary.port, primary: `127.0.0.1:${primary.port}` },
    ...{ db: `127.0.0.1:${primary.port}/postgres`, standby: `127.0.0.1:${standby.port}` },
    ...{ down: `127.0.0.1:${await freeTcpPort()}`, socket: encodeURIComponent(primary.folder) },
    ...{ ...authority, cert: client.cert, key: client.key, locked },
    ...{ home: `${rig.folder}/home`, empty: rig.file('empty', '') },
    readable: rig.file('readable', `*:*:*:*:${PASSWORD}`, { mode: 0o644 }),
  };
});

const sessionOf = async (pool) => (await pool.query(SESSION)).rows[0].text;
const ours = (url, env) => outcomeOf(() => postgresPool(url, env), sessionOf);

describe.concurrent('a postgres:// URL', () => {
  test.for([
    ['$admin@$db', 'admin tls'],
    ['$admin@$db?sslmode=disable', 'admin plain'],
    ['$admin@$db?sslmode=allow', 'admin plain'],
    ['tls_only:$pw@$db?sslmode=allow', 'tls_only tls'],
    ['plain_only:$pw@$db', 'plain_only plain'],
    ['plain_only:$pw@$db?sslmode=require', /^refused: pg_hba/],
    ['plain_only:$pw@$db?ssl=true', /^refused: pg_hba/, { PGSSLMODE: 'disable' }],
    ['plain_only:$pw@$db', /^refused: pg_hba/, { PGREQUIRESSL: '1' }],
    ['$admin@$standby/postgres', 'admin standby'],
    ['$admin@$standby/postgres', /^refused: .*not support SSL/, { PGSSLMODE: 'require' }],
    ['$admin@$db?sslmode=disable', 'admin plain', { PGSSLMODE: 'require' }],
    ['admin:$pw-@$db', /^refused: password authentication failed for user "admin"$/],
    ['busy:$pw@$db', /^unavailable: too many connections/],

    ['$admin@$db?sslmode=verify-full&sslrootcert=$ca', 'admin tls'],
    ['$admin@$db?sslmode=verify-full', 'admin tls', { HOME: '$home' }],
    ['$admin@$db?sslmode=verify-full', /^refused: .*certificate/],
    ['$admin@$db?sslmode=verify-ca', /^refused: .*sslrootcert/],
    ['$admin@$db?sslmode=verify-ca&sslrootcert=$empty', /^refused: .*certificate/],
    ['$admin@$db?sslmode=require', /^refused: .*certificate/, { PGSSLROOTCERT: '$cert' }],
    ['$admin@$db?sslrootcert=$cert', 'admin plain'],
    ['$admin@a.test:$port/postgres?hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert=$ca', 'admin tls'],
    ['$admin@a.test:$port/postgres?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=$ca', /^refused: .*not match/],
    ['$admin@$db?sslrootcert=system', 'admin tls', { SSL_CERT_FILE: '$ca' }],
    ['$admin@$db?sslrootcert=system', /^refused: .*certificate/],
    ['$admin@$db?sslrootcert=system&sslmode=require', /^refused: .*must be verify-full/],
    ['$admin@$db?sslmode=verify-ca&sslrootcert=$ca&sslcrl=$revoked', /^refused: .*revoked/],
    ['$admin@$db?sslmode=verify-ca&sslrootcert=$ca&sslcrl=$crl', 'admin tls'],
    ['$admin@$db?sslmode=require&ssl_min_protocol_version=TLSv1.3', 'admin tls'],
    ['$admin@$db?sslmode=require&ssl_min_protocol_version=TLSv9', /^refused: .*TLSv9/],

    ['test@$db?sslmode=require&sslcert=$cert&sslkey=$key', 'test tls'],
    ['test@$db?sslmode=require&sslcert=$cert&sslkey=$locked&sslpassword=$pw', 'test tls'],
    ['test@$db?sslmode=require&sslcert=$cert&sslkey=$locked&sslpassword=$pw-', /^refused: .*TLS options/],
    ['test@$db', 'test tls', { HOME: '$home' }],
    ['test@$db?sslmode=require&sslcertmode=disable', /^refused: .*client certificate/, { HOME: '$home' }],
    ['$admin@$db', 'admin tls', { PGSSLCERT: '$home/none' }],

    ['$admin@$db?channel_binding=require', 'admin tls'],
    ['$admin@$db?channel_binding=require&sslmode=disable', /^refused: .*channel_binding/],
    ['$admin@$standby/postgres', /^refused: .*channel_binding/, { PGCHANNELBINDING: 'require' }],
    ['clear:$pw@$db?channel_binding=require', /^refused: .*channel_binding/],
    ['trusted@$db?channel_binding=require', /^refused: .*channel_binding/],
    ['$admin@$db?require_auth=md5,scram-sha-256', 'admin tls'],
    ['clear:$pw@$db?require_auth=!md5', 'clear tls'],
    ['clear:$pw@$db?require_auth=!md5,!password', /^refused: .*require_auth/],
    ['trusted@$db?require_auth=scram-sha-256', /^refused: .*require_auth/],
    ['trusted@$db?require_auth=none', 'trusted tls'],

    ['$admin@$down,$db', 'admin tls'],
    ['$admin@$down,$down/postgres', /^unavailable: .*ECONNREFUSED/],
    ['$admin@$standby,$db', 'admin standby'],
    ['$admin@$standby,$db?target_session_attrs=read-write', 'admin tls'],
    ['$admin@$standby,$db', 'admin tls', { PGTARGETSESSIONATTRS: 'primary' }],
    ['$admin@$primary,$standby/postgres?target_session_attrs=read-only', 'admin standby'],
    ['$admin@$primary,$standby/postgres?target_session_attrs=prefer-standby', 'admin standby'],
    ['$admin@$down,$db?target_session_attrs=prefer-standby&load_balance_hosts=random', 'admin tls'],
    ['$admin@$down,$standby/postgres?target_session_attrs=primary', /^unavailable: .*ECONNREFUSED.*not primary/],
    ['clear:$pw@$standby,$db', /^refused: .*authentication failed/],

    ['$admin@$socket:$port/postgres?sslmode=verify-full', 'admin socket'],
    ['$admin@/postgres?host=$socket&port=$port', 'admin socket'],
    ['$admin@$socket:1/postgres', /^unavailable: .*ENOENT/],
    [
      '',
      'admin tls',
      { PGHOST: '127.0.0.1', PGPORT: '$port', PGUSER: 'admin', PGPASSWORD: '$pw', PGDATABASE: 'postgres' },
    ],
    ['$primary?dbname=postgres&user=odd&password=$pw?#:+', 'odd tls'],
    ['odd:$pw?#:+@$db', 'odd tls'],
    ['odd@$db', 'odd tls', { HOME: '$home' }],
    ['admin@$db', /^refused: .*none is given/, { HOME: '$home' }],
    ['admin@$db?passfile=$readable', /^refused: .*chmod 600/],
    ['$admin@/postgres?service=jobs', 'admin plain', { HOME: '$home', PGSSLMODE: 'require' }],
    ['$admin@$db?options=-c%20search_path%3Djobs&keepalives=1&application_name=a', 'admin tls jobs'],
  ])('%s gives %s, as in psql', async ([text, expected, variables = {}], { rig }) => {
    const values = await servers(rig);
    const [url, env] = [`postgres://${filled(text, values)}`, { HOME: rig.folder, ...filledEnv(variables, values) }];
    const outcome = await ours(url, env);
    const { stdout } = await runProcess(rig.program('psql'), ['-XwAtc', SESSION, url], { env });
    expect([outcome, stdout.trim()]).toEqual(
      typeof expected === 'string' ? [expected, expected] : [expect.stringMatching(expected), ''],
    );
    expect(outcome).not.toContain(PASSWORD);
  });

  test('passes over a silent host, and stays with the next until that is lost', async ({ rig }) => {
    const values = await servers(rig);
    const [first, second] = [await startLink(rig, values), await startLink(rig, values)];
    const hosts = `127.0.0.1:${first.port},127.0.0.1:${second.port},${values.standby}`;
    const pool = postgresPool(`postgres://${values.admin}@${hosts}/postgres?connect_timeout=2`, { HOME: rig.folder });
    rig.defer(pool.end);
    first.cut();
    expect(await sessionOf(pool)).toBe('admin tls');
    first.cut(false);
    const clients = await Promise.all([pool.connect(), pool.connect()]);
    expect(clients.map(({ port }) => port)).toEqual([second.port, second.port]);
    for (const client of clients) client.release(true);
    const next = await pool.connect();
    next.release();
    expect(next.port).toBe(first.port);
  });

  const message = (type, body) =>
    Buffer.concat([Buffer.from(`${type}\0\0\0${String.fromCharCode(body.length + 4)}${body}`)]);
  const [LET_IN, READY] = [message('R', '\0\0\0\0'), message('Z', 'I')];
  test.for([
    ['asks for the password itself', 'require_auth=scram-sha-256', [message('R', '\0\0\0\x03')]],
    [
      'offers binding without TLS',
      'channel_binding=require',
      [message('R', '\0\0\0\nSCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0')],
    ],
    ['breaks off SCRAM', 'require_auth=scram-sha-256', [message('R', '\0\0\0\nSCRAM-SHA-256\0\0'), LET_IN, READY]],
  ])('sends nothing more to a server that %s, under %s', async ([, option, replies], { rig }) => {
    const server = createServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    rig.defer(() => server.close());
    const url = `postgres://admin:${PASSWORD}@127.0.0.1:${server.address().port}/a?sslmode=disable&${option}`;
    const outcome = ours(url, { HOME: rig.folder });
    const [socket] = await once(server, 'connection');
    await once(socket, 'data');
    socket.write(Buffer.concat(replies));
    expect(await socket.toArray()).toEqual([]);
    expect(await outcome).toMatch(/^refused: authentication failed/);
  });
});
