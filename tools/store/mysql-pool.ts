// Connects as the mysql client does: with TLS, if the server offers it.
import { connect, type Socket } from 'node:net';
import { type ConnectionOptions, createPool, type Pool } from 'mysql2/promise';
import { mysqlOptions } from './mysql-options.ts';
import { CONNECT_MS, CONNECTIONS } from './sql-limits.ts';
import type { Options } from './sql-url.ts';

/** After the header and the version's text come an id, a scramble, a filler, and flags of which 0x800 is TLS. */
function lacksTls(greeting: Buffer): boolean {
  const flags = greeting[greeting.indexOf(0, 5) + 15];
  return flags !== undefined && (flags & 0x08) === 0;
}

export function mysqlPool(url: string, env: Options): Pool {
  const { config, isTlsOptional } = mysqlOptions(url, env);
  const { socketPath, host, port = 0 } = config;
  function stream(connection: { config: ConnectionOptions }): Socket {
    const socket = socketPath ? connect(socketPath) : connect({ host, port, noDelay: true, keepAlive: true });
    // mysql2 would hang up on such a server, and 100 of those in a row make MySQL block this host.
    socket.once('data', (greeting: Buffer) => {
      if (isTlsOptional && lacksTls(greeting)) connection.config.ssl = undefined;
    });
    // mysql2 gives Node no address to look for in the certificate, and Node then takes this, or else "localhost".
    return Object.assign(socket, { _host: host });
  }
  return createPool({ ...config, stream, connectionLimit: CONNECTIONS, connectTimeout: CONNECT_MS });
}
