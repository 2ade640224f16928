// libpq's options, from where it takes them: the URL, then a service's file, then the environment.
import { existsSync, statSync } from 'node:fs';
import { UsageError } from '../../base/errors.ts';
import { readSmallFile } from '../../base/small-file.ts';
import { account, type Options, portOf, readSqlUrl, refuseOption, userOf } from './sql-url.ts';

const METHOD = '(password|md5|scram-sha-256|none|gss|sspi|oauth)';
/** The values that we can honour: a pattern, and its words if it is more than a list. */
const CHOICES: Record<string, readonly [pattern: string, words?: string]> = {
  sslmode: ['disable|allow|prefer|require|verify-ca|verify-full'],
  ssl: ['true'],
  requiressl: ['0|1'],
  sslnegotiation: ['postgres|direct'],
  sslcertmode: ['disable|allow'],
  sslsni: ['1'],
  channel_binding: ['disable|prefer|require'],
  require_auth: [
    `|${METHOD}(,${METHOD})*|!${METHOD}(,!${METHOD})*`,
    'a list of methods, such as scram-sha-256,md5 or !password',
  ],
  gssencmode: ['disable|prefer'],
  target_session_attrs: ['any|read-write|read-only|primary|standby|prefer-standby'],
  load_balance_hosts: ['disable|random'],
  connect_timeout: ['-?\\d{1,6}', 'a number of seconds'],
  min_protocol_version: ['3.0'],
};
const UNSUPPORTED = ['requirepeer', 'sslcrldir'];
const NAMES = [
  ...Object.keys(CHOICES),
  ...UNSUPPORTED,
  ...['host', 'hostaddr', 'port', 'dbname', 'user', 'password', 'passfile', 'service', 'options'],
  ...['application_name', 'fallback_application_name', 'ssl_min_protocol_version', 'ssl_max_protocol_version'],
  ...['sslrootcert', 'sslcrl', 'sslcert', 'sslkey', 'sslpassword'],
];
/** They protect nothing, and the store has its own time limits and encoding. */
const WITHOUT_EFFECT =
  /^(keepalives(_idle|_interval|_count)?|tcp_user_timeout|client_encoding|sslcompression|max_protocol_version|krbsrvname|gsslib|gssdelegation|uselibpqcompat)$/;
const ODD_VARIABLES: Options = {
  dbname: 'PGDATABASE',
  application_name: 'PGAPPNAME',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  ssl: '',
};
const SOCKET_FOLDER = '/var/run/postgresql';

const nameOf = (name: string) => (NAMES.includes(name) || WITHOUT_EFFECT.test(name) ? name : undefined);
const variableOf = (name: string) => ODD_VARIABLES[name] ?? `PG${name.replaceAll('_', '').toUpperCase()}`;
const linesOf = (name: string, path: string) => (existsSync(path) ? readSmallFile(name, path).split(/\r?\n/) : []);
const inHome = (env: Options, name: string) => `${env.HOME || account().homedir || ''}/${name}`;

function serviceOf(name: string, env: Options): Options {
  const system = `${env.PGSYSCONFDIR || '/etc/postgresql-common'}/pg_service.conf`;
  for (const file of [env.PGSERVICEFILE || inHome(env, '.pg_service.conf'), system]) {
    const lines = linesOf('service', file).map((line) => line.trim());
    const section = lines
      .join('\n')
      .split(/^\[/m)
      .find((text) => text.startsWith(`${name}]`));
    if (section === undefined) continue;
    const settings = section
      .split('\n')
      .slice(1)
      .filter((line) => /^[^#]/.test(line));
    // The first of two with one name counts.
    const pairs = settings
      .toReversed()
      .map((line) => /^(\w+)=(.*)/.exec(line) ?? refuseOption(`each line of ${file}`, 'NAME=VALUE'));
    return Object.fromEntries(pairs.map(([, key = '', value]) => [nameOf(key) ?? refuseOption(key), value]));
  }
  throw new UsageError(`cannot use the database: the service ${name} is not defined; check PGSERVICEFILE`);
}

/** Two older ways to write sslmode=require. */
const withSslMode = (options: Options): Options =>
  options.ssl || options.requiressl === '1' ? { sslmode: 'require', ...options } : options;

export function postgresOptions(url: string, env: Options): Options {
  const given = readSqlUrl(url, nameOf);
  const fromEnv = Object.fromEntries(NAMES.map((name) => [name, env[variableOf(name)]]).filter(([, value]) => value));
  const service = given.service || env.PGSERVICE;
  const layers = [fromEnv, service ? serviceOf(service, env) : {}, given];
  const options: Record<string, string | undefined> = Object.assign({}, ...layers.map(withSslMode));

  const label = (name: string) => (name in fromEnv && !(name in given) ? variableOf(name) : name);
  for (const name of UNSUPPORTED) if (options[name]) refuseOption(label(name));
  for (const [name, [pattern, words = pattern.replaceAll('|', ' or ')]] of Object.entries(CHOICES))
    if (name in options && !new RegExp(`^(${pattern})$`).test(options[name] ?? '')) refuseOption(label(name), words);

  options.user = userOf(options);
  options.dbname ||= options.user;
  options.sslmode ??= options.sslrootcert === 'system' ? 'verify-full' : 'prefer';
  if (options.sslnegotiation === 'direct' && !/require|verify/.test(options.sslmode))
    refuseOption('with sslnegotiation=direct, sslmode', 'require or stronger');

  const usual = (name: string) => [inHome(env, `.postgresql/${name}`)].find(existsSync);
  options.sslrootcert ||= usual('root.crt');
  options.sslcrl ||= options.sslrootcert && usual('root.crl');
  // To name a file that is not there is a common way to tell libpq to send no certificate.
  const cert = options.sslcert || inHome(env, '.postgresql/postgresql.crt');
  options.sslcert = options.sslcertmode !== 'disable' && existsSync(cert) ? cert : undefined;
  options.sslkey = options.sslcert && (options.sslkey || inHome(env, '.postgresql/postgresql.key'));
  options.passfile ||= inHome(env, '.pgpass');
  return options;
}

export interface Host {
  /** For the certificate and the password file. */
  readonly name: string;
  /** Where to connect. A socket's folder begins with "/". */
  readonly address: string;
  readonly port: number;
}

export function hostsOf({ host, hostaddr, port = '', load_balance_hosts }: Options): Host[] {
  const [names, addresses, ports] = [(host || hostaddr || '').split(','), hostaddr?.split(','), port.split(',')];
  if (hostaddr && addresses?.length !== names.length) refuseOption('hostaddr', 'one address for each host');
  if (ports.length > 1 && ports.length !== names.length) refuseOption('port', 'one port, or one for each host');
  const hosts = names.map((name, index) => {
    const address = addresses?.[index] || name || SOCKET_FOLDER;
    return { name: name || address, address, port: portOf((ports[index] ?? ports[0]) || '5432') };
  });
  if (load_balance_hosts !== 'random') return hosts;
  return names.flatMap(() => hosts.splice(Math.floor(Math.random() * hosts.length), 1));
}

/** pg reads the file too, but prints a warning that it will stop doing so. */
export function passwordFor({ name, port }: Host, { password, passfile = '', dbname, user }: Options): string {
  if (password) return password;
  const wanted = [name === SOCKET_FOLDER ? 'localhost' : name, String(port), dbname, user];
  const plain = (field = '') => field.replace(/\\(.)/g, '$1');
  const fields = linesOf('passfile', passfile)
    .map((line) => line.match(/(\\.|[^:])+/g) ?? [])
    .find((fields) => wanted.every((value, index) => fields[index] === '*' || plain(fields[index]) === value));
  if (!fields?.[4]) throw new Error('authentication failed: the server asks for a password, and none is given');
  if (statSync(passfile).mode & 0o077)
    throw new Error(`authentication failed: others can read ${passfile}; chmod 600 it`);
  return plain(fields[4]);
}
