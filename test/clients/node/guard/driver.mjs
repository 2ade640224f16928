// The Node guard, for test/spec/driver.ts.
import { createInterface } from 'node:readline';
import { Sentinel } from '../../../../dist/esm/base/sentinel.js';
import { requestsFor } from '../../../../dist/esm/clients/node/guard/agent-options.js';
import { askAgent } from '../../../../dist/esm/clients/node/guard/ask-agent.js';
import { Judgement } from '../../../../dist/esm/clients/node/guard/judgement.js';
import { settingsOf } from '../../../../dist/esm/clients/node/guard/settings.js';
import { ClockGuard } from '../../../../dist/esm/clients/node/index.js';

const typed = (text) => (/^(true|false|[\d.]+)$/.test(text) ? JSON.parse(text) : text);
const optionsIn = (words) => Object.fromEntries(words.map((word) => word.split('=').map(typed)));
let [guard, time] = [null, []];

const commands = {
  simulate(wallMs, ...words) {
    time = [0, Number(wallMs), 0];
    const clocks = {
      monotonicMs() {
        commands.move(1 / 1024, 1 / 1024, 0);
        return time[0];
      },
      // Not rounded: the sentinel would wait for its next tick, and the scenario would lose that time.
      wallMs: () => time[1],
      uptimeMs: () => time[0] + time[2],
    };
    const options = optionsIn(words);
    const judgement = new Judgement(new Sentinel(clocks), settingsOf(options));
    guard = new ClockGuard(judgement);
    commands.poll = async () => void (await askAgent(requestsFor(options)('/healthz'), judgement, settingsOf(options)));
  },
  move(...by) {
    time = time.map((ms, index) => ms + Number(by[index]));
  },
  async connect(...words) {
    guard?.close();
    guard = await ClockGuard.connect(optionsIn(words));
    guard.on('change', ({ state }) => console.log(`changed ${state}`));
  },
  close: () => guard.close(),
  check() {
    const { safe, wouldRefuse, state, epoch, reasons } = guard.check();
    return [safe, wouldRefuse, state, epoch, reasons.map(({ code }) => code)].join(' ');
  },
  why: () => guard.check().reasons.map(({ message }) => message.replaceAll('\n', ' ')),
  async await(ms) {
    const { safe } = await guard.untilSafe({ timeoutMs: Number(ms) }).catch((error) => error.verdict);
    return `${safe} ${guard.refusals}`;
  },
  now: () => Object.values(guard.now() ?? ['null']).join(' '),
  steady: (...floor) => guard.steadyNow(...floor.map(Number)),
  monotonic: () => guard.monotonicNow(),
};

for await (const line of createInterface(process.stdin)) {
  const [name, ...words] = line.split(' ');
  console.log(`= ${(await (async () => commands[name](...words))().catch(String)) ?? 'done'}`);
}
