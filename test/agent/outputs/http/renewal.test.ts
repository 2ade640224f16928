import { generateKeyPairSync } from 'node:crypto';
import { copyFileSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { followCredentials } from '../../../../agent/outputs/http/renewal.ts';
import { get } from '../../../rig/agent.ts';
import { guardedListener } from '../../../rig/guarded-listener.ts';
import { selfSigned } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

async function followed(rig) {
  const { url, cert, key, tokenFile, credentials, renew } = await guardedListener(rig);
  const lines = [];
  const log = { info: (line) => lines.push(line), warn: (line) => lines.push(line) };
  rig.defer(followCredentials({ tlsCert: cert, tlsKey: key, tokenFile }, credentials, log, renew));
  const ask = (ca, token = 's3cret') =>
    get(url, '/livez', { ca, headers: { authorization: `Bearer ${token}` } }).then(
      ({ status }) => status,
      ({ code }) => code,
    );
  const logged = (pattern) => until(() => lines.some((line) => pattern.test(line)));
  return { cert, key, tokenFile, ca: readFileSync(cert), ask, logged };
}

describe.concurrent('renewal', () => {
  test('a certificate is served once its key has come too, and the old one until then', async ({ rig }) => {
    const { cert, key, ca, ask, logged } = await followed(rig);
    const fresh = selfSigned(rig);
    copyFileSync(fresh.cert, cert);
    await logged(/old certificate stays in use.*mismatch/);
    expect(await ask(ca)).toBe(200);
    copyFileSync(fresh.key, key);
    await logged(/new certificate/);
    expect([await ask(readFileSync(cert)), await ask(ca)]).toEqual([200, 'DEPTH_ZERO_SELF_SIGNED_CERT']);
  });

  test('a key of another kind is refused, and does not hold up a new token behind a swapped link', async ({ rig }) => {
    const { key, tokenFile, ca, ask, logged } = await followed(rig);
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    writeFileSync(key, privateKey.export({ type: 'pkcs8', format: 'pem' }));
    await logged(/old certificate stays in use.*do not match/);
    symlinkSync(rig.file('second', 'n3wone\n'), `${tokenFile}.new`);
    renameSync(`${tokenFile}.new`, tokenFile);
    await logged(/new token/);
    expect([await ask(ca, 'n3wone'), await ask(ca)]).toEqual([200, 401]);
  });

  test('a token that is emptied or removed does not open the listener', async ({ rig }) => {
    const { tokenFile, ca, ask, logged } = await followed(rig);
    writeFileSync(tokenFile, '');
    await logged(/old token stays in use.*must hold one token/);
    rmSync(tokenFile);
    await logged(/old token stays in use.*ENOENT/);
    expect([await ask(ca, ''), await ask(ca)]).toEqual([401, 200]);
  });

  test('the agent follows its token, and its loopback listener still needs none', async ({ rig }) => {
    const tokenFile = rig.file('token', 'one');
    const agent = await rig.agent(['--token-file', tokenFile]);
    writeFileSync(tokenFile, 'two');
    await until(() => agent.logs().some(({ msg }) => msg === 'the new token is in use'));
    expect((await agent.get('/livez')).status).toBe(200);
  });
});
