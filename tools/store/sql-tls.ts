// What TLS to PostgreSQL and to MySQL have in common. The options have libpq's names.
import { existsSync } from 'node:fs';
import { createSecureContext, type SecureVersion } from 'node:tls';
import { errorMessage, UsageError } from '../../base/errors.ts';
import { readSmallFile } from '../../base/small-file.ts';
import { type Options, refuseOption } from './sql-url.ts';

/** Node's own list lacks what an operator has added to the system's. */
const SYSTEM_ROOTS = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

export function tlsOf(options: Options, env: Options) {
  const { sslmode, sslrootcert } = options;
  const read = (name: string) => (options[name] ? readSmallFile(name, options[name]) : undefined);
  const isSystem = sslrootcert === 'system';
  // Anybody can have a certificate from a public authority, so only its name proves anything.
  if (isSystem && sslmode !== 'verify-full') refuseOption('with sslrootcert=system, sslmode', 'verify-full');
  if (sslmode === 'verify-ca' && !sslrootcert) refuseOption("with verify-ca, the authority's file", 'in sslrootcert');
  const rejectUnauthorized = !!sslrootcert || sslmode === 'verify-full';
  if (options.sslcrl && !rejectUnauthorized) refuseOption("with sslcrl, the authority's file", 'in sslrootcert');
  const roots = isSystem ? env.SSL_CERT_FILE || SYSTEM_ROOTS.find(existsSync) : sslrootcert;
  const tls = {
    rejectUnauthorized,
    // In a list, since Node takes an empty text to mean its own authorities. An empty list saves loading those.
    ca: roots ? [readSmallFile('sslrootcert', roots)] : rejectUnauthorized ? undefined : [],
    // Of several in one text, Node would read only the first.
    crl: read('sslcrl')?.split(/(?<=-----END X509 CRL-----)\s+(?=-----BEGIN)/),
    cert: read('sslcert'),
    key: read('sslkey'),
    passphrase: options.sslpassword,
    ciphers: options.sslcipher,
    minVersion: (options.ssl_min_protocol_version || undefined) as SecureVersion | undefined,
    maxVersion: (options.ssl_max_protocol_version || undefined) as SecureVersion | undefined,
  };
  try {
    createSecureContext(tls);
  } catch (error) {
    throw new UsageError(`cannot use the database: check its TLS options and their files (${errorMessage(error)})`);
  }
  return tls;
}
