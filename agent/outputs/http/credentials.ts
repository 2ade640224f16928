import { createHash, createPrivateKey, timingSafeEqual, X509Certificate } from 'node:crypto';
import { errorMessage, UsageError } from '../../../base/errors.ts';
import { readSmallFile } from '../../../base/small-file.ts';

export interface Credentials {
  readonly tls: { readonly cert: string; readonly key: string } | null;
  readonly token: string | null;
  /** Where it is given, a guard that names another is refused. */
  readonly bootId?: string | undefined;
}

export interface CredentialFiles {
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tokenFile?: string;
}

export async function readTls(certFile: string | undefined, keyFile: string | undefined): Promise<Credentials['tls']> {
  if (!certFile && !keyFile) return null;
  if (!certFile || !keyFile) throw new UsageError('--tls-cert and --tls-key go together; give both');
  const tls = { cert: readSmallFile('--tls-cert', certFile), key: readSmallFile('--tls-key', keyFile) };
  const { createSecureContext } = await import('node:tls');
  try {
    if (!tls.cert.trim() || !tls.key.trim()) throw new Error('a file is empty');
    createSecureContext(tls);
    // That accepts an RSA key beside an ECDSA certificate, and every handshake then fails.
    if (!new X509Certificate(tls.cert).checkPrivateKey(createPrivateKey(tls.key))) throw new Error('they do not match');
  } catch (error) {
    const fix = 'give a PEM certificate and its own key, with no passphrase';
    throw new UsageError(`cannot use ${certFile} and ${keyFile} (${errorMessage(error)}); ${fix}`);
  }
  return tls;
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Digests have one length, so the time that a comparison takes tells nothing of the token. */
export function bearerCheck(token: string): (authorization: string | undefined) => boolean {
  const expected = digest(token);
  return (authorization) => timingSafeEqual(digest(/^Bearer +(.+)$/i.exec(authorization ?? '')?.[1] ?? ''), expected);
}
