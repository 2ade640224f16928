// A systemd timer, from its unit file and drop-ins.

import { UsageError } from '../../../base/errors.ts';
import { emptyInput, type Origin, type ParsedInput, type Traits } from '../job.ts';
import { linesOf, noteFailure } from './lines.ts';
import { NO_TIME_OF_DAY, readTiming } from './timing.ts';
import { traitsIn } from './traits.ts';
import { readWrapper } from './wrapper.ts';

export interface UnitFile {
  readonly file: string;
  readonly text: string;
}

interface Setting {
  readonly origin: Origin;
  readonly key: string;
  readonly value: string;
  readonly start: number;
}

const TRIGGER = /^On(Calendar|(Active|Boot|Startup|UnitActive|UnitInactive)Sec)$/;

function settingsOf(files: readonly UnitFile[], wanted: string): Setting[] {
  return files.flatMap(({ file, text }) => {
    const settings: Setting[] = [];
    let [section, goesOn] = ['', false];
    for (const { text: line, number, start } of linesOf(text)) {
      if (/^[#;]/.test(line)) continue;
      const earlier = goesOn ? settings.pop() : undefined;
      const [, key, value = ''] = /^(\w+)\s*=\s*(.*)$/s.exec(line) ?? [];
      if (earlier) settings.push({ ...earlier, value: `${earlier.value.slice(0, -1)} ${line}` });
      else if (line.startsWith('[')) section = line;
      else if (key && section === wanted) {
        settings.push({ origin: { file, line: number }, key, value, start: start + line.length - value.length });
      }
      goesOn = section === wanted && line.endsWith('\\');
    }
    return settings;
  });
}

/** An empty value clears all that came before it. */
function inForce(settings: readonly Setting[], keys: RegExp): Setting[] {
  const matching = settings.filter(({ key }) => keys.test(key));
  return matching.slice(matching.findLastIndex(({ value }) => !value) + 1);
}

/** `filesOf` gives another unit's file and drop-ins. */
export function readTimer(
  unit: string,
  files: readonly UnitFile[],
  filesOf: (unit: string) => UnitFile[],
): ParsedInput {
  const input = emptyInput();
  const traits: Traits = Object.assign(
    {},
    ...files.map(({ file, text }) => traitsIn(text, input, { file, line: null })),
  );
  const timer = settingsOf(files, '[Timer]');
  const lastOf = (keys: RegExp) => inForce(timer, keys).at(-1)?.value;
  const ownName = unit.replace(/\.timer$/, '');
  const service = settingsOf(filesOf(lastOf(/^Unit$/) ?? `${ownName}.service`), '[Service]');
  const hasStore = inForce(service, /^Environment$/).some(({ value }) => /CLOCKWARDEN_(STORE|REDIS)=/.test(value));
  const { wrapped, shared } =
    inForce(service, /^ExecStart$/)
      .map(({ value }) => readWrapper(value, 0, null, hasStore))
      .find((wrapping) => wrapping.wrapped) ?? {};
  const name = traits.name ?? wrapped?.job ?? ownName;
  const isRandom = /[1-9]/.test(lastOf(/^RandomizedDelaySec$/) ?? '');

  const triggers = inForce(timer, TRIGGER);
  for (const { origin, key, value, start } of triggers) {
    const job = { ...origin, wrapped, shared, ...traits, name, seed: name };
    noteFailure(input, origin, () => {
      if (key !== 'OnCalendar') return input.jobs.push({ ...job, ...NO_TIME_OF_DAY, schedule: `${key}=${value}` });
      const timing = readTiming(key, value, start, null);
      const isWhole = files.some(({ file, text }) => file === origin.file && text.startsWith(value, start));
      if (!isWhole) throw new UsageError('write OnCalendar= on one line');
      return input.jobs.push({ ...job, ...timing, ...(isRandom && { hold: 'random_time' }) });
    });
  }
  if (wrapped && input.jobs.length < triggers.length) input.unreadClaims.push(wrapped.job);
  if (triggers.length === 0) {
    input.warnings.push({ file: files[0]?.file ?? unit, line: null, message: 'this timer names no time' });
  }
  return input;
}
