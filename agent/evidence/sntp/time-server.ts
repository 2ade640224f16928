// One server that the agent asks by itself, and how soon it may be asked again.
import { lookup } from 'node:dns/promises';
import { formatAddress, type HostAndPort } from '../../../base/address.ts';
import { errorCode, errorMessage } from '../../../base/errors.ts';
import { backOff } from '../../../base/process/back-off.ts';
import { within } from '../../../base/process/within.ts';
import { type Talker, talkUdp } from '../../process/udp.ts';
import type { Observer } from '../../verdict/observation.ts';
import { askTime, type TimeSample } from './exchange.ts';

export const USUAL_GAP_MS = 64_000;
/** NTP's rule for clients is no more often than each 15 s. */
export const SHORTEST_GAP_MS = 16_000;
const LONGEST_GAP_MS = 1024_000;
const LOOKUP_MS = 2000;

export class TimeServer {
  readonly name: string;
  /** The last sample, or why there is none. */
  outcome: TimeSample | string = 'it has not been asked';
  readonly #server: HostAndPort;
  readonly #talk: Talker;
  readonly #whileSilent = backOff(SHORTEST_GAP_MS, 4 * USUAL_GAP_MS);
  readonly #whileLimited = backOff(2 * USUAL_GAP_MS, LONGEST_GAP_MS);
  #silentUntil = 0;
  #limitedUntil = 0;
  #lookup: Promise<unknown> | null = null;
  #address: string | Error = new Error('its name has not resolved');

  constructor(server: HostAndPort, talk: Talker = talkUdp) {
    this.#talk = talk;
    this.#server = server;
    this.name = serverName(server);
  }

  get hasRefused(): boolean {
    return this.#limitedUntil === Infinity;
  }

  /** `asked` holds the addresses of this round: two names of one server count once. */
  async ask(observer: Observer, asked: Set<string>, isUrgent: boolean): Promise<void> {
    const { at } = observer.now();
    if (at < this.#limitedUntil || (at < this.#silentUntil && !isUrgent)) return;
    try {
      const address = { host: await this.#resolve(), port: this.#server.port };
      if (asked.size === asked.add(serverName(address)).size) throw new Error('it is the same server as another');
      const reply = await askTime(this.#talk, address, () => observer.now());
      if ('kiss' in reply) throw this.#obey(reply.kiss, at);
      this.outcome = reply;
      this.#silentUntil = 0;
      this.#whileSilent.reset();
    } catch (error) {
      this.outcome = errorCode(error) === 'ABORT_ERR' ? 'no answer came' : (errorCode(error) ?? errorMessage(error));
      this.#silentUntil = at + this.#whileSilent.next();
    }
  }

  /** A slow or failed lookup leaves the last address in use. */
  async #resolve(): Promise<string> {
    this.#lookup ??= lookup(this.#server.host)
      .then(({ address }) => (this.#address = address))
      .catch(() => {})
      .finally(() => (this.#lookup = null));
    await within(LOOKUP_MS, this.#lookup);
    if (this.#address instanceof Error) throw this.#address;
    return this.#address;
  }

  #obey(kiss: string, at: number): Error {
    if (kiss === 'RATE') this.#limitedUntil = at + this.#whileLimited.next();
    else if (kiss === 'DENY' || kiss === 'RSTR') this.#limitedUntil = Infinity;
    else return new Error('it is not synchronised');
    return new Error(kiss === 'RATE' ? 'it asks for fewer requests' : 'it refuses this host, and is not asked again');
  }
}

export const serverName = (server: HostAndPort): string =>
  formatAddress({ kind: 'tcp', ...server }).replace(/:123$/, '');
