// The commands' own SQL pool. No message here repeats the URL, which may hold a password.
import { UsageError } from '../../base/errors.ts';
import { readSmallFile } from '../../base/small-file.ts';
import { mysqlStore, postgresStore, type SqlStore } from '../../clients/node/jobs/sql-store.ts';

export interface SqlConnection {
  readonly store: SqlStore;
  close(): Promise<void>;
}

/** One each for the claim, the gate and the heartbeat, and one to spare while another hangs. */
const CONNECTIONS = 4;
const CONNECT_MS = 5000;
const FORM =
  'postgres:// or mysql://USER:PASSWORD@HOST[:PORT]/DATABASE, with any "/", "?", "#" or "%" in the password percent-encoded';

function parseUrl(text: string) {
  try {
    const url = new URL(text);
    const [user, password, database] = [url.username, url.password, url.pathname.slice(1)].map(decodeURIComponent);
    // Otherwise part of the password has been read as something that messages show.
    if (!url.hash && !`${url.pathname}${url.search}`.includes('@')) return { url, user, password, database };
  } catch {
    // Refused below.
  }
  throw new UsageError(`the store's URL cannot be read; write it as ${FORM}`);
}

/** It connects at the first statement. */
export async function connectSql(text: string): Promise<SqlConnection> {
  const { url, ...login } = parseUrl(text);
  if (url.protocol.startsWith('postgres')) {
    // With these, sslmode means what it does to psql, and pg does not print a warning.
    if (url.searchParams.has('sslmode')) url.searchParams.set('uselibpqcompat', 'true');
    const { Pool } = await import('pg');
    const pool = new Pool({ connectionString: url.href, max: CONNECTIONS, connectionTimeoutMillis: CONNECT_MS });
    // An idle connection that breaks is replaced.
    pool.on('error', () => {});
    return { store: postgresStore(pool), close: () => pool.end() };
  }
  if (!login.database) throw new UsageError(`the store's URL names no database; write it as ${FORM}`);
  const { createPool } = await import('mysql2/promise');
  const pool = createPool({
    ...login,
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || 3306),
    ssl: mysqlTls(Object.fromEntries(url.searchParams)),
    connectionLimit: CONNECTIONS,
    connectTimeout: CONNECT_MS,
  });
  return { store: mysqlStore(pool), close: () => pool.end() };
}

/** MySQL's drivers each have words of their own. One that was ignored would send the password in the clear. */
function mysqlTls({ sslmode = 'disable', sslrootcert, ...others }: Record<string, string>) {
  const isKnown = ['require', 'verify-ca', 'verify-full'].includes(sslmode) || (sslmode === 'disable' && !sslrootcert);
  if (!isKnown || Object.keys(others).length > 0)
    throw new UsageError(
      'a mysql:// URL takes only sslmode (require, verify-ca or verify-full), and with it sslrootcert',
    );
  if (sslmode === 'disable') return undefined;
  const ca = sslrootcert && readSmallFile('sslrootcert', sslrootcert);
  return { ca, rejectUnauthorized: sslmode !== 'require' || !!ca, verifyIdentity: sslmode === 'verify-full' };
}
