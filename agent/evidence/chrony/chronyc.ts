import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errorCode } from '../../../base/errors.ts';
import { Fault } from '../../../base/fault.ts';
import { backOff } from '../../../base/process/back-off.ts';
import { type Child, startChild } from '../../../base/process/child.ts';
import { printable } from '../../../base/text/printable.ts';
import { parseCsv } from './csv.ts';
import { type Endpoint, noAnswer, notPermitted, REPLY_WAIT_MS } from './endpoint.ts';
import { MAX_SOURCES, type ReportName, type Reports, type Transport } from './reports.ts';

/** chronyc gives up by itself within 3 s, even on two frozen addresses. Past this, it is the one that is stuck. */
const DEADLINE_MS = 5000;
const ONE_ROW: readonly ReportName[] = ['tracking', 'activity', 'serverstats'];
const FAILURE = /^5\d\d [A-Z]/;
const NOT_AUTHORISED = '501';
const TRACKING_ROW = /^[0-9A-F]{8},/;

export class ChronycMissing extends Fault {
  constructor() {
    super('unavailable', 'chronyc is not on PATH; install chrony, or use --chrony-transport udp');
  }
}

interface Exchange {
  readonly lines: string[];
  isComplete(lines: readonly string[]): boolean;
  finish(outcome: string[] | Fault): void;
}

/** Keeps one `chronyc -c` running, and feeds it commands. Starting one for each poll would cost ten times as much. */
export class ChronycTransport implements Transport {
  readonly #endpoint: Endpoint;
  readonly #respawn = backOff(250, 30_000);
  #child: Child | null = null;
  #exchange: Exchange | null = null;
  /** Why there is no child, for as long as none may be started. */
  #resting: Fault | null = null;
  #stopped: Promise<unknown> = Promise.resolve();

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  async read<Name extends ReportName>(name: Name): Promise<Reports[Name]> {
    if (ONE_ROW.includes(name)) return this.#parse(name, await this.#ask(`${name}\n`, () => true));
    return this.#parse(name, (await this.#askForList(name)).slice(0, -1));
  }

  async readCurrent(): ReturnType<Transport['readCurrent']> {
    const lines = await this.#askForList('sources');
    const isClosed = lines[0]?.startsWith(NOT_AUTHORISED);
    return {
      sources: isClosed ? null : this.#parse('sources', lines.slice(0, -1)),
      tracking: this.#parse('tracking', lines.slice(-1)),
    };
  }

  async givenName(address: string): Promise<string> {
    // It prints a name, an error or nothing.
    const [name = '', ...rest] = await this.#ask(`sourcename ${address}\ntracking\n`, endsList);
    return rest.length === 0 || FAILURE.test(name) ? address : name;
  }

  async close(): Promise<void> {
    this.#abandon(new Fault('unavailable', 'the agent is stopping'), Number.POSITIVE_INFINITY);
    await this.#stopped;
  }

  /** Nothing marks the end of a list, so a tracking row is asked for behind it. */
  #askForList(name: ReportName): Promise<string[]> {
    return this.#ask(`${name}\ntracking\n`, endsList);
  }

  #parse<Name extends ReportName>(name: Name, lines: readonly string[]): Reports[Name] {
    const failure = lines.find((line) => FAILURE.test(line));
    if (failure) throw this.#faultOf(name, failure);
    const report = parseCsv(name, lines);
    this.#respawn.reset();
    return report;
  }

  async #ask(commands: string, isComplete: Exchange['isComplete']): Promise<string[]> {
    if (!this.#child && this.#endpoint.kind === 'unix') await checkSocket(this.#endpoint);
    if (this.#resting) throw this.#resting;
    this.#child ??= this.#spawn();
    this.#child.write(commands);
    return new Promise((resolve, reject) => {
      // After a pause of the agent, timers run before the answer that is waiting in the pipe is read.
      const deadline = setTimeout(() => setImmediate(giveUp), DEADLINE_MS);
      const giveUp = () => this.#exchange === exchange && this.#abandon(new Fault('unavailable', 'chronyc hangs'));
      const exchange: Exchange = {
        lines: [],
        isComplete,
        finish: (outcome) => {
          clearTimeout(deadline);
          this.#exchange = null;
          if (outcome instanceof Fault) reject(outcome);
          else resolve(outcome);
        },
      };
      this.#exchange = exchange;
    });
  }

  #spawn(): Child {
    const endpoint = this.#endpoint;
    const target = endpoint.kind === 'unix' ? [endpoint.path] : [endpoint.hosts.join(','), '-p', `${endpoint.port}`];
    const child = startChild('chronyc', ['-c', '-h', ...target], {
      maxLineBytes: 4096,
      stdout: {
        line: (line) => this.#child === child && this.#hear(line),
        overlong: () => this.#child === child && this.#abandon(new Fault('malformed', 'chronyc printed a huge line')),
      },
    });
    void child.ended.then(({ notInstalled, description }) => {
      if (this.#child !== child) return;
      this.#abandon(notInstalled ? new ChronycMissing() : new Fault('unavailable', description));
    });
    child.write(`timeout ${REPLY_WAIT_MS}\nretries 1\n`);
    return child;
  }

  #hear(line: string): void {
    const exchange = this.#exchange;
    if (!exchange || exchange.lines.length > MAX_SOURCES) {
      // Going on would pair each later answer with the question before it, and read old figures as new.
      this.#abandon(new Fault('malformed', `chronyc printed more than was asked for: "${printable(line, 120)}"`));
      return;
    }
    exchange.lines.push(line);
    if (exchange.isComplete(exchange.lines)) exchange.finish(exchange.lines);
  }

  #abandon(fault: Fault, restMs = this.#respawn.next()): void {
    if (this.#child) this.#stopped = this.#child.stop();
    this.#child = null;
    this.#resting = fault;
    if (Number.isFinite(restMs)) {
      setTimeout(() => {
        if (this.#resting === fault) this.#resting = null;
      }, restMs).unref();
    }
    this.#exchange?.finish(fault);
  }

  #faultOf(report: ReportName, line: string): Fault {
    if (line.startsWith('506')) return noAnswer(this.#endpoint);
    if (line.startsWith(NOT_AUTHORISED)) return notPermitted(report);
    // 503: the list of sources shrank while it was being read.
    return new Fault(line.startsWith('503') ? 'unavailable' : 'malformed', `chronyc ${report}: ${printable(line)}`);
  }
}

/** Each of the two commands fails with one line at most. */
function endsList(lines: readonly string[]): boolean {
  const last = lines.at(-1) ?? '';
  return TRACKING_ROW.test(last) || (FAILURE.test(last) && FAILURE.test(lines.at(-2) ?? ''));
}

/** chronyc exits at once if it cannot open the socket, and does not say why. It binds its own beside chronyd's. */
async function checkSocket(endpoint: Endpoint & { kind: 'unix' }): Promise<void> {
  try {
    await access(endpoint.path, constants.W_OK);
    await access(dirname(endpoint.path), constants.W_OK);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') throw noAnswer(endpoint);
    const fix = "that takes root or chrony's user, and write access to its folder";
    throw new Fault('not_permitted', `the agent may not use ${endpoint.path} (${errorCode(error)}): ${fix}`);
  }
}
