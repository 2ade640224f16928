// The mysql client's options, also under the names that libpq and mysql2 have for them.
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { readSmallFile } from '../../base/small-file.ts';
import { tlsOf } from './sql-tls.ts';
import { type Options, portOf, readSqlUrl, refuseOption, userOf } from './sql-url.ts';

/** In lower case, with no "-" or "_". */
const NAMES = [
  ...['user', 'password', 'host', 'port', 'socket', 'serverpublickey', 'serverpublickeypath', 'getserverpublickey'],
  ...[
    'ssl',
    'sslmode',
    'sslrootcert',
    'sslcrl',
    'sslcert',
    'sslkey',
    'sslcipher',
    'tlsversion',
    'enablecleartextplugin',
  ],
  // These have no effect. They protect nothing, and the store has its own time limits and encoding.
  ...['connecttimeout', 'connectionlimit', 'compress', 'charset', 'defaultcharacterset', 'timezone'],
];
const ALIASES = new Map(
  Object.entries({ sslca: 'sslrootcert', socketpath: 'socket', allowpublickeyretrieval: 'getserverpublickey' }),
);
const MODES = new Map(
  Object.entries({
    disabled: 'disable',
    preferred: 'prefer',
    required: 'require',
    verifyca: 'verify-ca',
    verifyidentity: 'verify-full',
  }),
);

const fold = (text: string) => text.toLowerCase().replace(/[-_]/g, '');
const nameOf = (written: string) => ALIASES.get(fold(written)) ?? NAMES.find((name) => name === fold(written));
const isOn = (name: string, value = 'off'): boolean =>
  /^(true|on|1)$/i.test(value) || (!/^(false|off|0)$/i.test(value) && refuseOption(name, 'true or false'));

function modeOf({ ssl, sslmode, sslrootcert }: Options): string {
  if (sslmode !== undefined) {
    const [, mode] = [...MODES].find((spellings) => spellings.map(fold).includes(fold(sslmode))) ?? [];
    return mode ?? refuseOption('ssl-mode', 'DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY');
  }
  if (ssl !== undefined && !isOn('ssl', ssl)) return 'disable';
  if (sslrootcert) return sslrootcert === 'system' ? 'verify-full' : 'verify-ca';
  return ssl ? 'require' : 'prefer';
}

function sslOf(options: Options, sslmode: string, env: Options): SslOptions {
  const versions = options.tlsversion?.split(',').sort();
  const range = { ssl_min_protocol_version: versions?.[0], ssl_max_protocol_version: versions?.at(-1) };
  const sslkey = options.sslkey ?? options.sslcert;
  return { ...tlsOf({ ...options, ...range, sslkey, sslmode }, env), verifyIdentity: sslmode === 'verify-full' };
}

/** mysql2's own form, which its errors advise. */
function sslFromJson(text: string): SslOptions {
  try {
    return JSON.parse(text);
  } catch {
    return refuseOption('ssl', 'true, false or JSON');
  }
}

export function mysqlOptions(url: string, env: Options): { config: ConnectionOptions; isTlsOptional: boolean } {
  // MySQL's manual puts paths in parentheses.
  const options = readSqlUrl(url.replace(/(?<=[?&](?:ssl|socket|server)[\w-]*=)\((.*?)\)(?=&|$)/g, '$1'), nameOf);
  const { host = env.MYSQL_HOST, port = env.MYSQL_TCP_PORT, serverpublickeypath: keyFile } = options;
  if (!options.dbname) refuseOption('the URL', 'mysql://USER:PASSWORD@HOST[:PORT]/DATABASE, with a database');
  if (host?.includes(',')) refuseOption('host', 'one host');
  const json = options.ssl?.startsWith('{') ? options.ssl : undefined;
  const otherTls = Object.keys(options).some((name) => /^(ssl.|tls)/.test(name));
  if (options.ssl && (json ? otherTls : options.sslmode)) refuseOption('ssl beside other options of TLS');

  const socketPath = options.socket || (host?.startsWith('/') ? host : host ? undefined : env.MYSQL_UNIX_PORT);
  const mode = json ? 'require' : modeOf(options);
  const isPlain = mode === 'disable' || (mode === 'prefer' && !!socketPath);
  const config = {
    host: host || 'localhost',
    port: portOf(port || '3306'),
    socketPath,
    user: userOf(options),
    password: options.password ?? env.MYSQL_PWD,
    database: options.dbname,
    ssl: json ? sslFromJson(json) : isPlain ? undefined : sslOf(options, mode, env),
    serverPublicKey: keyFile ? readSmallFile('server-public-key-path', keyFile) : options.serverpublickey,
    allowPublicKeyRetrieval: isOn('get-server-public-key', options.getserverpublickey),
    enableCleartextPlugin: isOn('enable-cleartext-plugin', options.enablecleartextplugin),
  };
  return { config, isTlsOptional: mode === 'prefer' };
}
