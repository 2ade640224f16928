import { readTls } from '../../agent/outputs/http/credentials.ts';
import { listen } from '../../agent/outputs/http/listener.ts';
import { parseAddress } from '../../base/address.ts';
import { readToken } from '../../base/small-file.ts';
import { healthyHost } from '../agent/verdict/simulated-host.ts';
import { selfSigned } from './stubs.ts';

/** The agent's listener as it is when it leaves loopback, with TLS and the token "s3cret". Tests bind to loopback. */
export async function guardedListener(rig, bootId?) {
  const [{ cert, key }, tokenFile] = [selfSigned(rig), rig.file('token', '\ufeffs3cret\r\n')];
  const host = healthyHost();
  const answers = {
    health: (limitMs) => host.engine.health(limitMs),
    onUpdate: (listener) => host.engine.onUpdate(listener),
    page: async () => ({
      ...{ hostname: 'web1', health: host.engine.health(), chart: { points: [], steps: [], limitMs: 1000 } },
      ...{ report: null, events: [], problems: [{ collector: 'store', message: '/secret' }] },
      risks: [{ code: 'no_rtcsync', severity: 'info', message: '/secret', fix: '' }],
    }),
    liveness: () => ({ alive: true, stateDir: '/secret', problems: [{}] }),
  };
  const credentials = { tls: await readTls(cert, key), token: readToken(tokenFile), bootId };
  const { url, renew, close } = await listen(parseAddress('127.0.0.1:0'), credentials, Promise.resolve(answers));
  rig.defer(close);
  return { url, cert, key, tokenFile, credentials, renew };
}
