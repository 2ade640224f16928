// Mistakes that commander would let pass in silence.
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

/** commander keeps only the last value of a repeated flag. So a flag gathers its values in a list, or takes just one. */
export function refuseRepeats(command: Command): void {
  for (const option of command.options) {
    const given = new Set<unknown>();
    command.on(`option:${option.name()}`, (value) => {
      if (given.add(value).size > 1 && !Array.isArray(command.getOptionValue(option.attributeName()))) {
        throw new UsageError(`${option.long} is given twice; give it only once`);
      }
    });
  }
  for (const subcommand of command.commands) refuseRepeats(subcommand);
}
