// The guest's true time, and three servers and a grandmaster that tell it. It runs on the raw oscillator, which no step or slew moves.
import { startNtpServer } from '../rig/ntp-server.ts';
import { startGrandmaster } from './grandmaster.ts';
import { rawMs, sh, stepMs } from './guest.ts';

/** The grandmaster needs the kernel modules that come with the daemons. */
export async function startTrueTime({ ptp = true } = {}) {
  let minusRawMs = Date.now() - rawMs();
  const nowMs = () => rawMs() + minusRawMs;
  const servers = await Promise.all([1, 2, 3].map((n) => startNtpServer(`192.0.2.${n}`, nowMs, 123)));
  const errorMs = () => Date.now() - nowMs();
  const grandmaster = ptp ? await startGrandmaster(nowMs) : null;
  const sources = grandmaster ? [...servers, grandmaster] : servers;
  return {
    servers,
    grandmaster,
    nowMs,
    errorMs,
    /** As when the servers are corrected: from now on, their time is the truth. */
    jump(ms) {
      minusRawMs += ms;
    },
    /** The raw oscillator stands still too. */
    async pause(seconds) {
      await sh(`stty -F /dev/ttyS3 -echo; exec 3<>/dev/ttyS3; echo ${seconds} >&3; read -r _ <&3`);
      minusRawMs += seconds * 1000;
    },
    silence(silent = true) {
      for (const server of sources) server.silent = silent;
    },
    setClock: () => stepMs(-errorMs()),
    close() {
      for (const server of sources) server.close();
    },
  };
}
