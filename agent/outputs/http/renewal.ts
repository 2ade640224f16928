import { stat } from 'node:fs/promises';
import type { Logger } from 'pino';
import { errorMessage } from '../../../base/errors.ts';
import { readToken } from '../../../base/small-file.ts';
import { type CredentialFiles, type Credentials, readTls } from './credentials.ts';

const EVERY_MS = 1000;

/** Not fs.watch, which goes deaf when a link or a folder is swapped, as Kubernetes and certbot do. */
async function versionOf(path: string): Promise<string> {
  const info = await stat(path).catch(() => null);
  return `${info?.ino} ${info?.size} ${info?.ctimeMs}`;
}

/**
 * Reads the TLS files and the token again when they change, until the returned function is called. What cannot be used
 * leaves the last good one in force. The two are followed apart, so that a bad certificate does not keep a token alive.
 */
export function followCredentials(
  { tlsCert, tlsKey, tokenFile }: CredentialFiles,
  first: Credentials,
  log: Logger,
  renew: (credentials: Credentials) => void,
): () => void {
  let current = first;
  const timers: NodeJS.Timeout[] = [];

  function follow(name: string, paths: readonly string[], read: () => Promise<Partial<Credentials>>): void {
    let seen = '';
    async function look(): Promise<void> {
      const version = (await Promise.all(paths.map(versionOf))).join();
      if (version === seen) return;
      seen = version;
      const fresh = await read();
      const next = { ...current, ...fresh };
      if (JSON.stringify(next) === JSON.stringify(current)) return;
      renew(next);
      current = next;
      log.info(`the new ${name} is in use`);
    }
    const warn = (error: unknown) => log.warn(`the old ${name} stays in use: ${errorMessage(error)}`);
    const timer = setTimeout(() => void look().catch(warn).finally(again), EVERY_MS).unref();
    const again = () => timer.refresh();
    timers.push(timer);
  }

  if (tlsCert && tlsKey)
    follow('certificate', [tlsCert, tlsKey], async () => ({ tls: await readTls(tlsCert, tlsKey) }));
  if (tokenFile) follow('token', [tokenFile], async () => ({ token: readToken(tokenFile) }));
  return () => timers.forEach(clearTimeout);
}
