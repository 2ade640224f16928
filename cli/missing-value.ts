import type { Command } from 'commander';
import { UsageError } from '../base/errors.ts';

const FLAG = /^(--|-[a-z]|--[a-z][\w-]*(=.*)?)$/is;

/** commander takes any word for a flag's value, so `--html --json` would write a file named "--json". */
export function refuseFlagAsValue({ args }: Command, { options }: Command): void {
  for (const [index, word] of args.entries()) {
    if (word === '--') return;
    const next = args[index + 1] ?? '';
    if (FLAG.test(next) && options.some(({ long, required }) => required && long === word)) {
      throw new UsageError(
        `${word} needs a value before ${next.split('=')[0]}; if that is its value, write ${word}=VALUE`,
      );
    }
  }
}

/** commander keeps the last of a repeated flag, so the hosts that the others name would be left out in silence. */
export const onlyOnce = (flag: string) => (value: string, earlier: string | undefined) => {
  if (earlier === undefined || earlier === value) return value;
  throw new UsageError(`${flag} is given twice; give it only once`);
};
