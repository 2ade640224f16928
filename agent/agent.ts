import { isLocal } from '../base/address.ts';
import { VERSION } from '../base/version.ts';
import { type Monitor, type Surroundings, startMonitor } from './monitor.ts';
import { type Listener, listen } from './outputs/http/listener.ts';
import { followCredentials } from './outputs/http/renewal.ts';
import type { Settings } from './settings.ts';
import { serveOverride } from './store/control-socket.ts';
import { lockFolder } from './store/instance-lock.ts';

export interface Agent {
  readonly urls: readonly string[];
  stop(): Promise<void>;
}

/** Takes the state folder and the addresses, which is what can be refused, and only then starts to watch. */
export async function startAgent(settings: Settings, surroundings: Surroundings): Promise<Agent> {
  const { log } = surroundings;
  const { stateDir, credentials } = settings;
  let announce: (monitor: Monitor) => void = () => {};
  const starting = new Promise<Monitor>((resolve) => {
    announce = resolve;
  });
  const listeners: Listener[] = [];
  const lock = await lockFolder(stateDir, (socket) => {
    void serveOverride(socket, async (request) => {
      const monitor = await starting;
      const url = listeners.find(({ local }) => local)?.url ?? null;
      return { saved: await monitor.override(request), runId: monitor.runId, url };
    });
  });
  const closeListeners = () => Promise.all(listeners.map((listener) => listener.close()));

  let monitor: Monitor;
  try {
    for (const address of settings.listen) {
      listeners.push(await listen(address, isLocal(address) ? null : credentials, starting));
    }
    monitor = await startMonitor(settings, surroundings);
  } catch (error) {
    await Promise.all([closeListeners(), lock.release()]);
    throw error;
  }
  announce(monitor);

  if (lock.failure) {
    const consequence = '"clockwarden override" cannot reach this agent, and a second one would not be refused';
    log.warn({ collector: 'store' }, `cannot make a socket in ${stateDir} (${lock.failure}), so ${consequence}`);
  }
  if ((credentials.tls || credentials.token) && listeners.every(({ local }) => local)) {
    log.warn('TLS and the token apply only to a listener that leaves loopback, and there is none');
  }
  const stopFollowing = followCredentials(settings.credentialFiles, credentials, log, (renewed) => {
    for (const listener of listeners) if (!listener.local) listener.renew(renewed);
  });
  const urls = listeners.map(({ url }) => url);
  log.info({ version: VERSION, listen: urls, stateDir }, `listening on ${urls.join(' and ')}`);

  return {
    urls,
    async stop() {
      stopFollowing();
      await closeListeners();
      await monitor.stop();
      await lock.release();
    },
  };
}
