import { execFileSync } from 'node:child_process';
import { afterAll, inject } from 'vitest';
import { UsageError } from '../../../base/errors.ts';
import { PERMANENT_IN_SQL } from '../../../tools/store/sql-limits.ts';
import { createRig } from '../../rig/rig.ts';
import { selfSigned } from '../../rig/stubs.ts';

/** Servers that the tests of a file share. The first test to ask starts them, or is skipped if a program is missing. */
export function sharedServers(programs, start) {
  const shared = createRig((name) => inject('programs')[name]);
  afterAll(shared.close);
  let started: Promise<unknown>;
  return (rig) => {
    for (const name of programs) rig.program(name);
    started ??= start(shared);
    return started;
  };
}

/** The one value that a query gives on a new pool, or else whether `run` would give up or wait, and why. */
export async function outcomeOf(newPool, query) {
  try {
    const pool = newPool();
    return await query(pool).finally(() => pool.end().catch(() => {}));
  } catch (error) {
    const isRefused = error instanceof UsageError || PERMANENT_IN_SQL.test(error.message);
    return `${isRefused ? 'refused' : 'unavailable'}: ${error.message}`;
  }
}

/** A certificate whose common name is 127.0.0.1, its authority, and that one's lists before and after it revokes it. */
export function issueCertificate(rig, ...extensions) {
  const [authority, cert, key] = [selfSigned(rig), rig.path('cert'), rig.path('key')];
  const openssl = (...args) => execFileSync(rig.program('openssl'), args, { stdio: 'ignore' });
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1'.split(' ');
  const added = extensions.flatMap((extension) => ['-addext', extension]);
  openssl(...request, ...added, '-CA', authority.cert, '-CAkey', authority.key, '-keyout', key, '-out', cert);

  const settings = `database=${rig.file('index', '')}\ndefault_md=sha256\ndefault_crl_days=1`;
  const config = rig.file('ca.cnf', `[ca]\ndefault_ca=a\n[a]\n${settings}`);
  const ca = (...args) => openssl('ca', '-config', config, '-cert', authority.cert, '-keyfile', authority.key, ...args);
  const [crl, revoked] = [rig.path('crl'), rig.path('crl')];
  ca('-gencrl', '-out', crl);
  ca('-revoke', cert);
  ca('-gencrl', '-out', revoked);
  return { tls: { cert, key }, ca: authority.cert, crl, revoked };
}

/** Puts each value in the place of its `$name`. */
export const filled = (text, values) => text.replace(/\$(\w+)/g, (_, name) => values[name]);
export const filledEnv = (env, values) => JSON.parse(filled(JSON.stringify(env), values));
