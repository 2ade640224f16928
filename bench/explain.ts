// `clockwarden explain` against grep, in alternating rounds, on the syslog of a small busy fleet with known steps.
import { spawnSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CLI } from '../test/rig/root.ts';

const { values } = parseArgs({
  options: {
    megabytes: { type: 'string', default: '1000' },
    rounds: { type: 'string', default: '5' },
    stamps: { type: 'string', default: 'classic' },
  },
});
const [megabytes, rounds] = [Number(values.megabytes), Number(values.rounds)];
if (!(megabytes >= 1 && Number.isInteger(rounds) && rounds >= 1 && ['classic', 'rfc3339'].includes(values.stamps))) {
  throw new Error('--megabytes and --rounds are at least 1, and --stamps is classic or rfc3339');
}

let seed = 1;
function below(limit) {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return Math.floor((seed / 2 ** 32) * limit);
}
const ip = () => `10.${below(256)}.${below(256)}.${below(256)}`;
const hex = () => below(2 ** 32).toString(16);
const pid = () => 300 + below(60_000);

/** Each with its share of 1000 lines. */
const MESSAGES = [
  [
    220,
    () =>
      `nginx[${pid()}]: ${ip()} - - [04/Mar/2026:19:30:07 +0000] "GET /orders/${hex()} HTTP/1.1" 200 ${below(9000)}`,
  ],
  [120, () => `orders[${pid()}]: level=info msg="request done" trace=${hex()}${hex()} time=${below(900)}ms`],
  [60, () => `billing[${pid()}]: {"level":"info","time":${below(2 ** 31)},"msg":"invoice sent","id":"${hex()}"}`],
  [110, () => `sshd[${pid()}]: Accepted publickey for deploy from ${ip()} port ${pid()} ssh2: ED25519 SHA256:${hex()}`],
  [100, () => `CRON[${pid()}]: pam_unix(cron:session): session opened for user root(uid=0) by (uid=0)`],
  [130, () => `systemd[1]: Started session-${pid()}.scope - Session ${pid()} of User deploy.`],
  [20, () => 'systemd[1]: Started logrotate.timer - Daily rotation of log files.'],
  [
    110,
    () => `kernel: [${pid()}.${100_000 + pid()}] [UFW BLOCK] IN=eth0 OUT= SRC=${ip()} DST=${ip()} LEN=60 PROTO=TCP`,
  ],
  [80, () => `postfix/smtp[${pid()}]: ${hex()}: to=<a@example.com>, relay=mx[${ip()}]:25, delay=0.4, status=sent`],
  [44, () => `containerd[${pid()}]: time="2026-03-04T19:30:07Z" level=warning msg="probe failed: timeout" id=${hex()}`],
  [3, () => `last message repeated ${2 + below(9)} times`],
  [2, () => `systemd[1]: Starting chrony-dnssrv@${hex()}.service - Resolve SRV records...`],
  [1, () => `chronyd[700]: Selected source 192.0.2.${1 + below(4)} (ntp.example.com)`],
].flatMap(([share, message]) => Array(share).fill(message));

function stampOf(ms) {
  const date = new Date(ms);
  if (values.stamps === 'rfc3339') return `${date.toISOString().slice(0, -1)}${100 + below(900)}+00:00`;
  const [, day, month, , time] = date.toUTCString().split(' ');
  return `${month} ${day.replace(/^0/, ' ')} ${time}`;
}

/** Writes the log, and returns the number of steps in it: one for every 10 MB, each logged in two lines. */
function writeLog(file) {
  const descriptor = openSync(file, 'w');
  const offsetsMs = Array(8).fill(0);
  let [nowMs, bytes, steps] = [Date.UTC(2026, 2, 4), 0, 0];
  const line = (host, text) => `${stampOf(nowMs + offsetsMs[host])} web${host} ${text}\n`;
  while (bytes < megabytes * 1e6) {
    let text = '';
    for (let count = 0; count < 1000; count++) {
      nowMs += below(100);
      text += line(below(8), MESSAGES[below(MESSAGES.length)]());
    }
    if (bytes >= steps * 10e6) {
      const [host, sizeMs] = [steps % 8, (steps++ % 3 ? -1 : 1) * (5000 + below(60_000))];
      text += line(host, `chronyd[700]: System clock wrong by ${(sizeMs / 1e3).toFixed(6)} seconds`);
      offsetsMs[host] += sizeMs;
      text += line(host, `chronyd[700]: System clock was stepped by ${(sizeMs / 1e3).toFixed(6)} seconds`);
    }
    bytes += writeSync(descriptor, text);
  }
  closeSync(descriptor);
  return steps;
}

function timed(program, args) {
  const start = performance.now();
  // To a pipe: with /dev/null for output, grep stops at its first match.
  const { stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 28 });
  return { seconds: (performance.now() - start) / 1e3, stdout, stderr };
}

function summary(numbers, digits) {
  const sorted = numbers.toSorted((a, b) => a - b).map((number) => number.toFixed(digits));
  return `${sorted[sorted.length >> 1]} (${sorted[0]} to ${sorted.at(-1)})`;
}

const TELL_PEAK = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';
const folder = mkdtempSync(join(tmpdir(), 'cw-bench-'));
try {
  const file = join(folder, 'syslog');
  const steps = writeLog(file);
  const results = Array.from({ length: rounds }, () => {
    const grep = timed('grep', ['-ciE', 'step|slew|time', file]);
    const explain = timed(process.execPath, ['--import', TELL_PEAK, CLI, 'explain', '--json', file]);
    const found = JSON.parse(explain.stdout).events.filter(({ kind }) => kind === 'step').length;
    if (found !== steps) throw new Error(`explain found ${found} of ${steps} steps`);
    return { grep: grep.seconds, explain: explain.seconds, peakMiB: Number(explain.stderr) / 1024 };
  });
  const row = (label, digits, figure) => console.log(`${label.padEnd(18)}${summary(results.map(figure), digits)}`);
  const locale = process.env.LC_ALL || process.env.LANG || 'C';
  console.log(
    `${megabytes} MB, ${values.stamps} stamps, all ${steps} steps found; median and range of ${rounds} rounds`,
  );
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, locale ${locale}`);
  row('grep, s', 2, ({ grep }) => grep);
  row('explain, s', 2, ({ explain }) => explain);
  row('explain / grep', 1, ({ grep, explain }) => explain / grep);
  row('peak memory, MiB', 0, ({ peakMiB }) => peakMiB);
} finally {
  rmSync(folder, { recursive: true });
}
