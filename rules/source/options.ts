import { InvalidArgumentError, Option } from 'commander';
import parse from 'parse-duration';
import { DEFAULTS } from './files.ts';
import type { Thresholds } from './thresholds.ts';

const refusal = (why: string) => Object.assign(new InvalidArgumentError(why), { exitCode: 2 });

export const runbookUrlOption = new Option('--runbook-url <url>', 'where you serve docs/runbooks.md')
  .default(DEFAULTS.runbookUrl)
  .argParser((url) => {
    // Prometheus would run braces as a template.
    if (URL.canParse(url) && !/[#{}]/.test(url)) return url;
    throw refusal('It takes a whole URL, with no "#" or braces.');
  });

const NAMES = Object.keys(DEFAULTS.thresholds);

export const thresholdsOption = new Option('--thresholds <name=duration...>', 'such as accuracy=50ms')
  .default(DEFAULTS.thresholds)
  .argParser((text, earlier: Thresholds) => {
    const [, name = '', duration = ''] = /^(\w+)=(\d+(?:\.\d+)?(?:us|µs|ms|s|m|h))$/.exec(text) ?? [];
    // Rounded, or 100us would be written with 17 digits.
    const seconds = Number(parse(duration, 's')?.toPrecision(12));
    if (NAMES.includes(name) && seconds > 0) return { ...earlier, [name]: seconds };
    throw refusal(`It takes one of ${NAMES.join(', ')}, and a duration over 0 with its unit: accuracy=50ms.`);
  });
