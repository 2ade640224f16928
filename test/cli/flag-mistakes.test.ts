import { expect, test } from 'vitest';
import { createProgram } from '../../cli/program.ts';
import { readDuration } from '../../tools/flag-values.ts';

const commandsIn = (parent) => parent.commands.flatMap((command) => [command, ...commandsIn(command)]);
const flags = commandsIn(createProgram()).flatMap((command, place) =>
  command.options.filter(({ required }) => required).map((option) => ({ name: command.name(), place, option })),
);

function parse(place, ...words) {
  const command = commandsIn(createProgram())[place];
  command.parseOptions(words);
  return command.opts();
}

test('no command drops a repeated flag: it keeps both values, or refuses, and shows neither', () => {
  const kept = [];
  for (const { name, place, option } of flags) {
    const [{ long }, [one, other] = ['s3cret', 'b']] = [option, option.argChoices];
    expect(() => parse(place, long, one, long, one)).not.toThrow();
    try {
      kept.push([`${name} ${long}`, parse(place, long, one, `${long}=${other}`)[option.attributeName()]]);
    } catch (error) {
      expect(error.message).toBe(`${long} is given twice; give it only once`);
    }
  }
  expect(kept.map(([name]) => name)).toEqual(expect.arrayContaining(['audit --state-dir', 'collect --agent']));
  expect(kept).toEqual(kept.map(([name]) => [name, ['s3cret', 'b']]));
});

test("the words of run's command are not its flags", () => {
  const { place } = flags.find(({ name }) => name === 'run');
  expect(parse(place, '--job', 'a', '--', 'tool', '--job', 'b').job).toBe('a');
});

test.for([
  ['100us', 0.1],
  ['100\u00b5s', 0.1],
  ['100\u03bcs', 0.1],
  ['9us', 0.009],
  ['1us', 0.001],
  ['12.5ms', 12.5],
  ['1.1s', 1100],
])('%s is exactly %d ms', ([text, ms]) => {
  expect(readDuration('--limit', text, '1us', '1d')).toBe(ms);
});
