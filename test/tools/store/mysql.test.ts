// A URL's options mean to the commands what the same flags mean to the mysql client.
import { describe, expect } from 'vitest';
import { mysqlPool } from '../../../tools/store/mysql-pool.ts';
import { runProcess } from '../../rig/process.ts';
import { PASSWORD, startMariaDb, startMySql } from '../../rig/sql.ts';
import { selfSigned } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { filled, issueCertificate, outcomeOf, sharedServers } from './set-up.ts';

const TLS_VERSION = "SHOW STATUS LIKE 'Ssl_version'";
let users = 0;

const servers = sharedServers(['mysqld', 'mariadbd', 'openssl'], async (rig) => {
  const [{ tls, ...authority }, client] = [issueCertificate(rig, 'subjectAltName=IP:127.0.0.1'), selfSigned(rig)];
  const [fresh, strict, withoutTls] = await Promise.all([
    startMySql(rig),
    startMySql(rig, { tls: { ...tls, clients: client.cert } }),
    startMariaDb(rig),
  ]);
  const files = { ...authority, ...client, folder: fresh.folder };
  return { fresh, strict, withoutTls, files };
});

/** A server that has seen a user's password no longer needs TLS or its public key to check it. */
async function newUser({ admin }, demand = '') {
  const user = `user${users++}`;
  await admin.query(`CREATE USER ${user} IDENTIFIED BY '${PASSWORD}' ${demand}`);
  await admin.query(`GRANT SELECT ON mysql.* TO ${user}`);
  return user;
}

const ours = (url, env = {}) =>
  outcomeOf(
    () => mysqlPool(url, env),
    async (pool) => (await pool.query(TLS_VERSION))[0][0].Value || 'plain',
  );
const matching = (expected) => (typeof expected === 'string' ? expected : expect.stringMatching(expected));

describe.concurrent('a mysql:// URL', () => {
  test.for([
    ['fresh', '', 'TLSv1.3'],
    ['fresh', 'ssl-mode=REQUIRED&tls-version=TLSv1.2', 'TLSv1.2'],
    ['fresh', 'ssl-mode=DISABLED', /^refused: .*RSA public key/],
    ['fresh', 'ssl-mode=DISABLED&get-server-public-key=true', 'plain'],
    ['fresh', 'ssl-mode=DISABLED&server-public-key-path=$folder/public_key.pem', 'plain'],
    ['fresh', 'ssl-mode=verify_ca&ssl-ca=$folder/ca.pem', 'TLSv1.3'],
    ['fresh', 'ssl-mode=VERIFY_IDENTITY&ssl-ca=$folder/ca.pem', /^refused: .*not match/],
    ['fresh', 'ssl-mode=VERIFY_CA', /^refused: .*sslrootcert/],
    ['fresh', 'ssl-ca=$ca', /^refused: .*certificate/],
    ['fresh', 'socket=$folder/socket', 'plain'],
    ['fresh', 'socket=$folder/socket&ssl-mode=REQUIRED', 'TLSv1.3'],
    ['strict', 'ssl-mode=VERIFY_IDENTITY&ssl-ca=$ca', 'TLSv1.3'],
    ['strict', 'ssl-ca=$ca&ssl-crl=$revoked', /^refused: .*revoked/],
    ['strict', 'ssl-mode=DISABLED&get-server-public-key=true', /^refused: .*insecure transport/],
    ['strict', 'ssl-cert=$cert&ssl-key=$key', 'TLSv1.3', 'REQUIRE X509'],
    ['strict', '', /^refused: Access denied/, 'REQUIRE X509'],
    ['withoutTls', 'ssl-mode=PREFERRED&connect-timeout=9', 'plain'],
    ['withoutTls', 'ssl-mode=REQUIRED', /^refused: .*not support secure/],
  ])('to a %s server, ?%s gives %s, as in mysql', async ([name, text, expected, demand], { rig }) => {
    const { [name]: server, files } = await servers(rig);
    const query = filled(text, files);
    const host = query.includes('socket') ? 'localhost' : '127.0.0.1';
    const login = `${await newUser(server, demand)}:${PASSWORD}`;
    const outcome = await ours(`mysql://${login}@${host}:${server.port}/mysql?${query}`);
    const place = query.includes('socket') ? [] : [`--host=${host}`, `--port=${server.port}`];
    const flags = [...place, ...query.split('&').flatMap((pair) => (pair ? `--${pair}` : []))];
    const args = ['--no-defaults', `--user=${await newUser(server, demand)}`, ...flags, '-Ne', TLS_VERSION];
    const env = { HOME: rig.folder, MYSQL_PWD: PASSWORD };
    const { status, stdout } = await runProcess(rig.program('mysql'), args, { env });
    const theirs = status === 0 ? stdout.split(/\s/)[1] || 'plain' : 'refused';
    expect([outcome, theirs]).toEqual([matching(expected), typeof expected === 'string' ? expected : 'refused']);
  });

  test.for([
    ['sslmode=disable&allowPublicKeyRetrieval=true', 'plain'],
    ['ssl=false&allowPublicKeyRetrieval=false', /^refused: .*RSA public key/],
    ['ssl={"rejectUnauthorized":false}', 'TLSv1.3'],
    ['ssl={}', /^refused: .*certificate/],
    ['sslMode=VERIFY_CA&ssl_ca=($folder/ca.pem)', 'TLSv1.3'],
    ['sslmode=require&sslrootcert=$ca', /^refused: .*certificate/],
    ['socketPath=$folder/socket', 'plain'],
  ])("in another client's words, ?%s gives %s", async ([text, expected], { rig }) => {
    const { fresh, files } = await servers(rig);
    const url = `mysql://${await newUser(fresh)}:${PASSWORD}@127.0.0.1:${fresh.port}/mysql?${filled(text, files)}`;
    expect(await ours(url)).toEqual(matching(expected));
  });

  test('takes what it lacks from the environment', async ({ rig }) => {
    const { fresh } = await servers(rig);
    const env = { MYSQL_HOST: '127.0.0.1', MYSQL_TCP_PORT: `${fresh.port}`, MYSQL_PWD: PASSWORD };
    expect(await ours('mysql://admin@/mysql', env)).toBe('TLSv1.3');
    expect(
      await ours('mysql://admin@/mysql', { ...env, MYSQL_HOST: '', MYSQL_UNIX_PORT: `${fresh.folder}/socket` }),
    ).toBe('plain');
  });

  test('does not hang up on a server without TLS, which would count that against the host', async ({ rig }) => {
    const server = await startMariaDb(rig);
    expect(await ours(`mysql://admin:${PASSWORD}@127.0.0.1:${server.port}/mysql`)).toBe('plain');
    expect(await server.admin.query("SHOW STATUS LIKE 'Aborted_connects'")).toMatchObject([{ Value: '0' }]);
  });
});
