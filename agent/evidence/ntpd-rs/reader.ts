// ntpd-rs's observation socket sends JSON and closes. From 1.2 on, 8 bytes of length come first.
import { connect } from 'node:net';
import { systemClocks } from '../../../base/clocks.ts';
import { errorCode } from '../../../base/errors.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import { parseJson } from '../../store/parse-json.ts';
import type { DaemonReader } from '../daemon-poller.ts';
import { ObservationSchema, toDaemonReport } from './adapter.ts';

const DEADLINE_MS = 1000;
const MOST_BYTES = 1 << 20;

export async function askNtpdRs(path: string): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of connect({ path, signal: AbortSignal.timeout(DEADLINE_MS) })) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MOST_BYTES) throw new Fault('malformed', 'over 1 MiB');
  }
  return bytes.toString('utf8', bytes[0] === 0 ? 8 : 0);
}

export function readNtpdRs(path: string): DaemonReader {
  let steppedSeconds: number | null = null;
  return {
    async read() {
      const text = await askNtpdRs(path).catch((error: unknown) => {
        const { reason, message } = toFault(error);
        throw new Fault(reason, `ntpd-rs does not answer at ${path} (${errorCode(error) ?? message})`);
      });
      const observation = parseJson(ObservationSchema, text);
      if (observation instanceof Error)
        throw new Fault('malformed', `ntpd-rs's answer cannot be read: ${observation.message}`);
      const hasStepped = observation.system.accumulated_steps > (steppedSeconds ?? Infinity);
      steppedSeconds = observation.system.accumulated_steps;
      return toDaemonReport(observation, hasStepped, systemClocks.wallMs());
    },
  };
}
