// Connects as libpq does: to each host in turn, with TLS or without. A pg Pool knows one way to one host.
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import { type ClientBase, Pool, type PoolClient } from 'pg';
import { withoutSecrets } from '../../clients/node/errors.ts';
import { inTime } from '../../clients/node/waiting.ts';
import { clientThatChecksLogin } from './postgres-login.ts';
import { type Host, hostsOf, passwordFor, postgresOptions } from './postgres-options.ts';
import { CONNECT_MS, CONNECTIONS, PERMANENT_IN_SQL } from './sql-limits.ts';
import { tlsOf } from './sql-tls.ts';
import type { Options } from './sql-url.ts';

/** `jobs` waits 5 s for an answer, which must leave time for the next host. */
const NEXT_HOST_MS = 3000;
/** Whether to use TLS, in the order of trying. The other modes always do. */
const WAYS: Record<string, boolean[]> = { disable: [false], allow: [false, true], prefer: [true, false] };
const NO_TLS = /not support SSL/;
/** Only then is the other way tried. A wrong password is not sent again in the clear. */
const WRONG_WAY = /not support SSL|SSL (required|routines)|certificate|pg_hba/;
const SESSIONS: Options = {
  'read-write': "current_setting('transaction_read_only') = 'off'",
  'read-only': "current_setting('transaction_read_only') = 'on'",
  primary: 'NOT pg_is_in_recovery()',
  standby: 'pg_is_in_recovery()',
};

function tlsTo({ name }: Host, options: Options, env: Options): ConnectionOptions {
  return {
    ...tlsOf(options, env),
    servername: isIP(name) ? undefined : name,
    checkServerIdentity(_, cert) {
      // libpq, unlike Node, also takes an address as the common name.
      const isCommonName = isIP(name) && !cert.subjectaltname?.includes('IP Address:') && cert.subject?.CN === name;
      return options.sslmode !== 'verify-full' || isCommonName ? undefined : checkServerIdentity(name, cert);
    },
  };
}

function poolsTo(host: Host, session: string, options: Options, env: Options): Pool[] {
  const usualMs = hostsOf(options).length > 1 ? NEXT_HOST_MS : CONNECT_MS;
  const connectMs = Number(options.connect_timeout) > 0 ? Number(options.connect_timeout) * 1000 : usualMs;
  async function onConnect(client: ClientBase) {
    if (!SESSIONS[session]) return;
    const { rowCount } = await inTime(connectMs, client.query(`SELECT 1 WHERE ${SESSIONS[session]}`));
    if (!rowCount) throw new Error(`it is not ${session}, as target_session_attrs asks`);
  }
  const ways = host.address.startsWith('/') ? [false] : (WAYS[options.sslmode ?? ''] ?? [true]);
  return ways.map((isTls) =>
    new Pool({
      host: host.address,
      port: host.port,
      user: options.user,
      password: () => passwordFor(host, options),
      database: options.dbname,
      options: options.options,
      application_name: options.application_name || options.fallback_application_name,
      ssl: isTls && tlsTo(host, options, env),
      sslnegotiation: isTls && options.sslnegotiation === 'direct' ? 'direct' : 'postgres',
      enableChannelBinding: isTls && options.channel_binding !== 'disable',
      Client: clientThatChecksLogin(options),
      onConnect,
      connectionTimeoutMillis: connectMs,
      max: CONNECTIONS,
      // So that a host which is silent is waited for only once.
      min: 1,
      // An idle connection that breaks is replaced.
    }).on('error', () => {}),
  );
}

/** As much of a pg Pool as the store uses. */
export function postgresPool(url: string, env: Options) {
  const options = postgresOptions(url, env);
  const { target_session_attrs: wanted = 'any' } = options;
  const routes = (wanted === 'prefer-standby' ? ['standby', 'any'] : [wanted]).flatMap((session) =>
    hostsOf(options).map((host) => ({ host, pools: poolsTo(host, session, options, env) })),
  );
  const everyPool = routes.flatMap(({ pools }) => pools);
  let latest: Pool | undefined;

  async function search(): Promise<PoolClient> {
    const failures = new Set<string>();
    for (const { host, pools } of routes) {
      let reasons: string[] = [];
      for (const pool of pools) {
        try {
          const client = await pool.connect();
          latest = pool;
          return client;
        } catch (error) {
          const reason = withoutSecrets(error);
          // The refusal of one way must not make a passing failure of the other look permanent.
          const isWrongWay = WRONG_WAY.test(reason);
          reasons = [...reasons.filter((earlier) => isWrongWay && !NO_TLS.test(earlier)), reason];
          if (!isWrongWay) break;
        }
      }
      failures.add(`${routes.length > 1 ? `${host.name}:${host.port}: ` : ''}${reasons.join(', and ')}`);
      if (PERMANENT_IN_SQL.test(reasons.join())) break;
    }
    throw new Error([...failures].join('; '));
  }
  const connect = () => (latest?.totalCount ? latest.connect().catch(search) : search());

  return {
    connect,
    options: { max: CONNECTIONS },
    get totalCount() {
      return everyPool.reduce((sum, pool) => sum + pool.totalCount, 0);
    },
    async query(sql: string) {
      const client = await connect();
      return client.query(sql).finally(() => client.release());
    },
    end: () => Promise.all(everyPool.map((pool) => pool.end())),
  };
}
